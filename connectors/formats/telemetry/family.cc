// What nodes and trainers say of themselves: logs, health events and GPU metrics.

#include "connectors/formats/format.h"

namespace fleetpulse::formats {

Family telemetry_family() {
  return {.formats = {}, .metric_readers = {}};
}

}  // namespace fleetpulse::formats
