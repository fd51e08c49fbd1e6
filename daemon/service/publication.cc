#include "daemon/service/publication.h"

#include "answers/text.h"

namespace fleetpulse::service {

const char* describe(StoreTrouble trouble) {
  return trouble == StoreTrouble::kDiskFull ? kDiskIsFull : kStoreIsGone;
}

std::optional<std::string> Publication::why_not_ready() const {
  if (store_trouble) {
    return describe(*store_trouble);
  }
  if (!kafka || kafka->caught_up) {
    return std::nullopt;
  }
  if (!kafka->problem.empty()) {
    return kafka->problem;
  }
  if (!kafka->connected) {
    return "connecting to Kafka";
  }
  return "catching up with Kafka, " + answers::count_of(kafka->total_lag_messages(), "message") +
         " behind";
}

}  // namespace fleetpulse::service
