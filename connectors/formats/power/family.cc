// What meters say of switchboards.

#include "connectors/formats/format.h"
#include "connectors/formats/power/readings.h"

namespace fleetpulse::formats {

Family power_family() {
  return {.formats = {&kTelegrafFormat, &kRedfishFormat}, .metric_readers = {read_load}};
}

}  // namespace fleetpulse::formats
