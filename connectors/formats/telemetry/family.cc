// What nodes and trainers say of themselves: logs, health events and GPU metrics.

#include "connectors/formats/telemetry/readers.h"

namespace fleetpulse::formats {

Family telemetry_family() {
  return {.formats = {&kKernelFormat, &kTrainingFormat, &kNvsentinelFormat},
          .metric_readers = {read_xid_gauge}};
}

}  // namespace fleetpulse::formats
