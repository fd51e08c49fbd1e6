#include <fmt/core.h>

#include "state/fold/pipeline.h"
#include "state/fold/refusal.h"

namespace fleetpulse::state {

std::optional<Rejection> screen(const Event& event, const Site& site) {
  constexpr double kMaxOverload = 3;
  const auto* const message = std::get_if<PowerMessage>(&event.body);
  if (message == nullptr) {
    return std::nullopt;
  }
  std::optional<double> limit_watts = message->reading.limit_watts;
  if (const BoardSpec* const spec = site.find_board(event.cluster, message->board);
      !limit_watts && spec != nullptr) {
    limit_watts = spec->limit_watts;
  }
  if (!limit_watts || message->reading.watts <= kMaxOverload * *limit_watts) {
    return std::nullopt;
  }
  return refusal_of(
      event, RejectReason::kInvalidField, "watts",
      fmt::format("watts is {}, over three times the board's limit of {}; check the unit",
                  message->reading.watts, *limit_watts));
}

}  // namespace fleetpulse::state
