#include "models/inference/evaluation.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "base/statistics.h"

namespace fleetpulse::inference {
namespace {

struct Outcomes {
  std::vector<double> errors;
  double under_p90 = 0;
  double under_p99 = 0;

  void add(const std::optional<Quantiles>& predicted, double actual_s) {
    errors.push_back(predicted ? std::abs(predicted->p50 - actual_s) / actual_s : 1);
    under_p90 += predicted && actual_s <= predicted->p90 ? 1 : 0;
    under_p99 += predicted && actual_s <= predicted->p99 ? 1 : 0;
  }
};

Outcomes outcomes_of(const Model& model, std::span<const InferenceSample> samples,
                     const HardwareCatalog& catalog) {
  Outcomes outcomes;
  for (const InferenceSample& sample : samples) {
    const Load load = make_load(sample.serving, sample.prompt_tokens, sample.output_tokens);
    for (const Timing timing : {Timing::kLatency, Timing::kTpot, Timing::kTtft}) {
      if (const std::optional<double> actual_s = seconds_of(timing, sample)) {
        outcomes.add(model.predict(timing, model.deployment_of(sample.serving, catalog), load),
                     *actual_s);
        break;
      }
    }
  }
  return outcomes;
}

}  // namespace

std::span<const InferenceSample> unseen_by(const Model& model,
                                           std::span<const InferenceSample> samples) {
  return {std::ranges::upper_bound(samples, model.newest_sample, {}, &InferenceSample::time),
          samples.end()};
}

std::optional<Scorecard> score(const Model& model, std::span<const InferenceSample> samples,
                               const HardwareCatalog& catalog) {
  const Outcomes outcomes = outcomes_of(model, samples, catalog);
  if (outcomes.errors.empty()) {
    return std::nullopt;
  }
  const auto count = static_cast<double>(outcomes.errors.size());
  return Scorecard{outcomes.errors.size(), median(outcomes.errors), outcomes.under_p90 / count,
                   outcomes.under_p99 / count};
}

prediction::Trial hold_trial(const Model& incumbent, std::span<const InferenceSample> samples,
                             const HardwareCatalog& catalog, const std::stop_token& stop) {
  const auto held_out = samples.last(prediction::trial_size(unseen_by(incumbent, samples).size()));
  const Outcomes of_incumbent = outcomes_of(incumbent, held_out, catalog);
  if (of_incumbent.errors.empty()) {
    return {};
  }
  const Model challenger = train(samples.first(samples.size() - held_out.size()), catalog, stop);
  return prediction::compare_errors(outcomes_of(challenger, held_out, catalog).errors,
                                    of_incumbent.errors);
}

std::optional<Scorecard> backtest(std::span<const InferenceSample> samples,
                                  const HardwareCatalog& catalog) {
  const std::size_t held_out = samples.size() / 5;
  return score(train(samples.first(samples.size() - held_out), catalog), samples.last(held_out),
               catalog);
}

}  // namespace fleetpulse::inference
