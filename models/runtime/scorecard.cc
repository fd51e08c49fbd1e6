#include "models/runtime/scorecard.h"

#include <functional>
#include <map>

#include "base/statistics.h"
#include "models/runtime/calibration.h"

namespace fleetpulse::runtime {
namespace {

void add_safe_limits(std::span<const Outcome> outcomes, Scorecard& card) {
  double gpu_s = 0;
  double covered_gpu_s = 0;
  std::vector<double> ratios;
  for (const Outcome& outcome : outcomes) {
    gpu_s += outcome.gpus * outcome.actual_s;
    if (outcome.safe_limit_s) {
      covered_gpu_s +=
          outcome.actual_s <= *outcome.safe_limit_s ? outcome.gpus * outcome.actual_s : 0;
      ratios.push_back(*outcome.safe_limit_s / outcome.actual_s);
    }
  }
  if (gpu_s > 0) {
    card.gpu_hours_under_safe_limit = covered_gpu_s / gpu_s;
  }
  card.median_safe_limit_ratio = percentile(std::move(ratios), 0.5);
}

std::optional<double> finish_interval_coverage(std::span<const Outcome> outcomes) {
  double predicted = 0;
  double in_interval = 0;
  for (const Outcome& outcome : outcomes) {
    predicted += outcome.finishes_predicted;
    in_interval += outcome.finishes_in_interval;
  }
  return predicted > 0 ? std::optional{in_interval / predicted} : std::nullopt;
}

/// All but the classes. `outcomes` is not empty.
Scorecard scorecard_of(std::span<const Outcome> outcomes) {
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
  Scorecard card{.attempts = outcomes.size(),
                 .accuracy = mean(accuracy, predicted(&Quantiles::p50)),
                 .last_two_accuracy = mean(accuracy, &Outcome::last_two_s),
                 .user_limit_accuracy = of_limits > 0 ? std::optional{of_limits} : std::nullopt,
                 .under_p10 = mean(covers, predicted(&Quantiles::p10)),
                 .under_p50 = mean(covers, predicted(&Quantiles::p50)),
                 .under_p90 = mean(covers, predicted(&Quantiles::p90)),
                 .under_safe_limit = mean(covers, &Outcome::safe_limit_s),
                 .finish_interval_coverage = finish_interval_coverage(outcomes)};
  add_safe_limits(outcomes, card);
  return card;
}

using OutcomesByClass = std::map<int, std::vector<Outcome>>;

std::vector<ClassCoverage> coverage_of(const OutcomesByClass& classes) {
  std::vector<ClassCoverage> coverage;
  for (const auto& [own_class, outcomes] : classes) {
    const Scorecard card = scorecard_of(outcomes);
    coverage.push_back({std::int64_t{1} << (2 * own_class), card.attempts, card.under_p90,
                        card.under_safe_limit, card.median_safe_limit_ratio});
  }
  return coverage;
}

}  // namespace

std::optional<Scorecard> summarize(std::span<const Outcome> outcomes) {
  if (outcomes.empty()) {
    return std::nullopt;
  }
  OutcomesByClass by_size;
  OutcomesByClass by_length;
  for (const Outcome& outcome : outcomes) {
    by_size[size_class_of(outcome.gpus)].push_back(outcome);
    if (outcome.predicted_s && outcome.safe_limit_s) {
      by_length[length_class_of(outcome.predicted_s->p50)].push_back(outcome);
    }
  }
  Scorecard card = scorecard_of(outcomes);
  card.by_size = coverage_of(by_size);
  card.by_predicted_length = coverage_of(by_length);
  return card;
}

}  // namespace fleetpulse::runtime
