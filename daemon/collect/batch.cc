#include "daemon/collect/batch.h"

#include "connectors/formats/native/encoder.h"

namespace fleetpulse::collect {

std::string Batch::body() const {
  std::string json;
  for (const Event& event : events) {
    formats::append_json(event, json);
    json += '\n';
  }
  return json;
}

}  // namespace fleetpulse::collect
