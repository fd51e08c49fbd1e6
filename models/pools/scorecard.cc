#include "models/pools/scorecard.h"

#include <algorithm>
#include <cmath>

#include "base/time.h"

namespace fleetpulse::pools {

std::optional<Scorecard> summarize(std::span<const Outcome> outcomes) {
  if (outcomes.empty()) {
    return std::nullopt;
  }
  const auto mean = [&](auto score, auto prediction) {
    double sum = 0;
    for (const Outcome& outcome : outcomes) {
      sum += score(prediction(outcome), outcome.actual_s);
    }
    return sum / static_cast<double>(outcomes.size());
  };
  const auto accuracy = [](double predicted_s, double actual_s) {
    constexpr double kLeastS = to_seconds(kMinute);
    return std::max(std::min(predicted_s, actual_s), kLeastS) /
           std::max({predicted_s, actual_s, kLeastS});
  };
  const auto error = [](double predicted_s, double actual_s) {
    return std::abs(predicted_s - actual_s);
  };
  const auto covers = [](double predicted_s, double actual_s) {
    return actual_s <= predicted_s ? 1.0 : 0.0;
  };
  const auto p10 = [](const Outcome& outcome) { return outcome.predicted_s.p10; };
  const auto p50 = [](const Outcome& outcome) { return outcome.predicted_s.p50; };
  const auto p90 = [](const Outcome& outcome) { return outcome.predicted_s.p90; };
  const auto recent_median = [](const Outcome& outcome) { return outcome.recent_median_s; };
  return Scorecard{.attempts = outcomes.size(),
                   .accuracy = mean(accuracy, p50),
                   .recent_median_accuracy = mean(accuracy, recent_median),
                   .mean_error_s = mean(error, p50),
                   .recent_median_mean_error_s = mean(error, recent_median),
                   .under_p10 = mean(covers, p10),
                   .under_p50 = mean(covers, p50),
                   .under_p90 = mean(covers, p90)};
}

}  // namespace fleetpulse::pools
