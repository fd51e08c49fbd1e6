// What meters say of switchboards.

#include "connectors/formats/format.h"

namespace fleetpulse::formats {

Family power_family() {
  return {.formats = {}, .metric_readers = {}};
}

}  // namespace fleetpulse::formats
