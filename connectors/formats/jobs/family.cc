// What schedulers say of jobs and nodes.

#include "connectors/formats/format.h"

namespace fleetpulse::formats {

Family job_family() {
  return {.formats = {}, .metric_readers = {}};
}

}  // namespace fleetpulse::formats
