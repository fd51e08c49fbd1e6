#include "models/throughput/evaluation.h"

#include <algorithm>
#include <cmath>

#include "models/learning/cancellation.h"
#include "models/learning/statistics.h"

namespace fleetpulse::throughput {
namespace {

/// A paired test at two standard errors. Errors are capped, so that no one attempt decides it.
bool is_worse(std::span<const Outcome> challenger, std::span<const Outcome> incumbent) {
  constexpr double kNegligible = 0.002;
  const auto loss = [](const Outcome& outcome) {
    return std::min(1.0, Outcome::relative(outcome.error));
  };
  double sum = 0;
  double squares = 0;
  for (std::size_t index = 0; index < challenger.size(); ++index) {
    const double difference = loss(challenger[index]) - loss(incumbent[index]);
    sum += difference;
    squares += learning::square(difference);
  }
  const auto count = static_cast<double>(challenger.size());
  const double variance = std::max(0.0, squares / count - learning::square(sum / count));
  return sum / count > std::max(kNegligible, 2 * std::sqrt(variance / count));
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
  constexpr std::size_t kLeastHeldOut = 30;
  constexpr std::size_t kMostHeldOut = 2000;
  const auto unseen = static_cast<std::size_t>(std::ranges::count_if(
      samples, [&](const Sample& sample) { return sample.time > incumbent.newest_sample; }));
  // The challenger gets the other half, or it would have nothing new to show.
  const std::size_t held_out = std::min(unseen / 2, kMostHeldOut);
  if (held_out < kLeastHeldOut) {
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
  if (of_challenger.size() < kLeastHeldOut) {
    return std::nullopt;
  }
  return Trial{summarize(of_incumbent), summarize(of_challenger),
               is_worse(of_challenger, of_incumbent)};
}

}  // namespace fleetpulse::throughput
