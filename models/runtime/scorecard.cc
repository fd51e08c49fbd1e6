#include "models/runtime/scorecard.h"

#include <functional>

namespace fleetpulse::runtime {

std::optional<Scorecard> summarize(std::span<const Outcome> outcomes) {
  if (outcomes.empty()) {
    return std::nullopt;
  }
  const auto mean = [&](auto score, auto prediction) {
    double sum = 0;
    for (const Outcome& outcome : outcomes) {
      const std::optional<double> predicted_s = std::invoke(prediction, outcome);
      sum += predicted_s ? score(*predicted_s, outcome.actual_s) : 0;
    }
    return sum / static_cast<double>(outcomes.size());
  };
  const auto covers = [](double predicted_s, double actual_s) {
    return actual_s <= predicted_s ? 1.0 : 0.0;
  };
  const auto predicted = [](double Quantiles::* which) {
    return [which](const Outcome& outcome) {
      return outcome.predicted_s ? std::optional{(*outcome.predicted_s).*which} : std::nullopt;
    };
  };
  const double of_limits = mean(accuracy, &Outcome::limit_s);
  return Scorecard{.attempts = outcomes.size(),
                   .accuracy = mean(accuracy, predicted(&Quantiles::p50)),
                   .last_two_accuracy = mean(accuracy, &Outcome::last_two_s),
                   .user_limit_accuracy = of_limits > 0 ? std::optional{of_limits} : std::nullopt,
                   .under_p10 = mean(covers, predicted(&Quantiles::p10)),
                   .under_p50 = mean(covers, predicted(&Quantiles::p50)),
                   .under_p90 = mean(covers, predicted(&Quantiles::p90)),
                   .under_safe_limit = mean(covers, &Outcome::safe_limit_s)};
}

}  // namespace fleetpulse::runtime
