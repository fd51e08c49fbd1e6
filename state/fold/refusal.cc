#include "state/fold/refusal.h"

#include <utility>

#include "connectors/formats/encoder.h"
#include "connectors/formats/redaction.h"

namespace fleetpulse::state {

Rejection refusal_of(const Event& event, RejectReason reason, std::string_view field,
                     std::string cause) {
  std::string json;
  formats::append_json(event, json);
  return {.reason = reason,
          .field = std::string{field},
          .cause = std::move(cause),
          .text = formats::harmless_text(json)};
}

}  // namespace fleetpulse::state
