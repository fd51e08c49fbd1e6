#include "models/throughput/evaluation.h"

#include <algorithm>
#include <cmath>

#include "models/learning/cancellation.h"
#include "models/learning/validation.h"

namespace fleetpulse::throughput {
namespace {

std::vector<double> errors_of(std::span<const Outcome> outcomes) {
  std::vector<double> errors(outcomes.size());
  std::ranges::transform(outcomes, errors.begin(),
                         [](const Outcome& outcome) { return Outcome::relative(outcome.error); });
  return errors;
}

}  // namespace

Outcome score(const Model& model, const Run& run, std::span<const Run> runs) {
  const Setup& setup = *run.setup;
  std::vector<Run> earlier = runs_in_unit(runs, setup.descriptors.unit);
  std::erase_if(earlier, [&](const Run& other) { return other.time >= run.time; });
  const UnitModel& unit = model.of_unit(setup.descriptors.unit);
  Outcome outcome{.measured = true};
  if (const auto estimate =
          unit.estimate({&setup, 1}, fold_levels(earlier, unit.run_variance))[0]) {
    outcome.predicted = true;
    outcome.error = estimate->log_rate - run.log_rate;
    outcome.in_interval = std::abs(*outcome.error) <= estimate->half_width;
  }
  if (const std::optional<double> looked_up = model.lookup_table.log_rate(setup)) {
    outcome.lookup_table_error = *looked_up - run.log_rate;
  }
  return outcome;
}

std::optional<Trial> hold_trial(const Model& incumbent, std::span<const Sample> samples,
                                const HardwareCatalog& catalog, const std::stop_token& stop) {
  const auto unseen = static_cast<std::size_t>(std::ranges::count_if(
      samples, [&](const Sample& sample) { return sample.time > incumbent.newest_sample; }));
  const std::size_t held_out = learning::trial_size(unseen);
  if (held_out == 0) {
    return std::nullopt;
  }
  const std::size_t first_held_out = samples.size() - held_out;
  const Model challenger =
      train(samples.first(first_held_out), catalog, stop, Intervals::kUncalibrated);

  History history;
  std::vector<Outcome> of_incumbent;
  std::vector<Outcome> of_challenger;
  for (std::size_t index = 0; index < samples.size(); ++index) {
    learning::throw_if_stopped(stop);
    if (!is_usable(samples[index])) {
      continue;
    }
    const Run run = make_run(samples[index], catalog);
    if (index >= first_held_out) {
      const std::vector<Run> runs = history.runs_of(run.setup->workload);
      of_incumbent.push_back(score(incumbent, run, runs));
      of_challenger.push_back(score(challenger, run, runs));
    }
    history.add(run);
  }
  if (of_challenger.size() < learning::kLeastTrial) {
    return std::nullopt;
  }
  return Trial{summarize(of_incumbent), summarize(of_challenger),
               learning::is_worse(errors_of(of_challenger), errors_of(of_incumbent))};
}

}  // namespace fleetpulse::throughput
