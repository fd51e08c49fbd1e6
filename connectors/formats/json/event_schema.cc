#include "connectors/formats/json/event_schema.h"

namespace fleetpulse::formats {

json::Shape event_shape() {
  return json::shape_of<int>();
}  // TRANSITION

}  // namespace fleetpulse::formats
