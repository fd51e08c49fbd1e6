#include "models/throughput/evaluation.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "models/learning/cancellation.h"

namespace fleetpulse::throughput {
namespace {

Request request_for(const Sample& attempt, const Setup& setup, const Model& model,
                    const HardwareCatalog& catalog) {
  Request request{.workload = setup.workload, .job = attempt.descriptors};
  request.cluster = attempt.cluster;
  request.priced_at = attempt.submitted();
  if (is_usable(attempt)) {
    request.job.unit = setup.descriptors.unit;
  }
  // A cap is for one type of hardware.
  request.candidates.push_back(
      {.differences = {.power_limit_watts = std::exchange(request.job.power_limit_watts, {})}});
  for (const auto& [folded, name] : model.hardware) {
    if (catalog.price_at(name, request.cluster, request.priced_at) &&
        learning::key_of(folded) != setup.hardware) {
      request.candidates.push_back({.differences = {.hardware = name}});
    }
  }
  return request;
}

void add_errors(const Option& option, double actual, Outcome& outcome) {
  if (const std::optional<Quantiles>& predicted = option.throughput) {
    outcome.error = std::log(predicted->p50 / actual);
    outcome.in_interval = predicted->p10 <= actual && actual <= predicted->p90;
  }
}

/// The error of the runtime from throughput, in half-widths on its side of the unscaled interval.
/// Until overheads are measured they are taken from goodput, which an evaluation does not have.
std::optional<double> runtime_miss(const Sample& attempt, const Quantiles& rates,
                                   const Overheads& overheads) {
  if (overheads.bands.empty() || !steady_time_s(attempt)) {
    return std::nullopt;
  }
  const double work = *work_of(attempt.descriptors);
  const auto [p10, p50, p90] =
      overheads.added_to({work / rates.p90, work / rates.p50, work / rates.p10});
  const double error = std::log(to_seconds(attempt.ran) / p50);
  const double half_width = std::log(error < 0 ? p50 / p10 : p90 / p50);
  return half_width > 0 ? std::optional{error / half_width} : std::nullopt;
}

/// Compares two predictions and ignores the measured rate, so that a slow run is no saving.
void add_saving(const Option& option, const Option& best, Duration ran, Outcome& outcome) {
  if (!option.throughput_per_cost) {
    return;
  }
  outcome.cost = *option.cost_per_hour * to_seconds(ran) / to_seconds(kHour);
  if (best.feasible && best.throughput_per_cost > option.throughput_per_cost) {
    outcome.saving = outcome.cost * (1 - *option.throughput_per_cost / *best.throughput_per_cost);
  }
}

}  // namespace

double relative_error(const Model& model, const Run& run, std::span<const Run> runs) {
  const Setup& setup = *run.setup;
  std::vector<Run> earlier = runs_in_unit(runs, setup.descriptors.unit);
  std::erase_if(earlier, [&](const Run& other) { return other.time >= run.time; });
  const UnitModel& unit = model.of_unit(setup.descriptors.unit);
  WorkloadPower power{model.power, earlier};
  const auto estimate =
      unit.estimate({&setup, 1}, smooth_rates(power.without_caps(earlier), unit.run_variance))[0];
  const double uncapped = power.without_caps({run}).front().log_rate;
  return Outcome::relative(estimate ? std::optional{estimate->log_rate - uncapped} : std::nullopt);
}

const Option& Evaluation::as_it_ran() const {
  return *std::ranges::find(advice.options, 0U, &Option::candidate);
}

Evaluation evaluate(const Sample& attempt, const Model& model, std::vector<Run> runs,
                    const HardwareCatalog& catalog, const IntervalScales& scales) {
  std::erase_if(runs, [&](const Run& run) { return run.time >= attempt.submitted(); });
  const Setup setup = make_setup(attempt, catalog);
  Request request = request_for(attempt, setup, model, catalog);
  request.interval_scales = scales;
  Evaluation result{advise(request, model, runs, catalog)};
  const Option& option = result.as_it_ran();
  Outcome& outcome = result.outcome;
  outcome.predicted = option.throughput.has_value();
  outcome.measured = is_usable(attempt);
  outcome.gpu_hours = attempt.gpu_hours();
  if (outcome.measured) {
    add_errors(option, attempt.throughput, outcome);
    if (const std::optional<Estimate>& estimate = option.estimate) {
      const double error = estimate->log_rate - std::log(attempt.throughput);
      result.miss = {estimate->situation, std::abs(error) / estimate->half_width,
                     runtime_miss(attempt, *option.throughput, model.overheads)};
    }
    if (const std::optional<double> looked_up = model.lookup_table.log_rate(setup)) {
      outcome.lookup_table_error = *looked_up - std::log(attempt.throughput);
    }
  }
  add_saving(option, result.advice.options.front(), attempt.ran, outcome);
  return result;
}

prediction::Trial hold_trial(const Model& incumbent, std::span<const Sample> samples,
                             const HardwareCatalog& catalog, const std::stop_token& stop) {
  const auto unseen = static_cast<std::size_t>(std::ranges::count_if(
      samples, [&](const Sample& sample) { return sample.time > incumbent.newest_sample; }));
  const std::size_t held_out = prediction::trial_size(unseen);
  if (held_out == 0) {
    return {};
  }
  const std::size_t first_held_out = samples.size() - held_out;
  const Model challenger =
      train(samples.first(first_held_out), catalog, stop, Intervals::kUncalibrated);

  History history;
  std::vector<double> of_incumbent;
  std::vector<double> of_challenger;
  for (std::size_t index = 0; index < samples.size(); ++index) {
    learning::throw_if_stopped(stop);
    if (!is_usable(samples[index])) {
      continue;
    }
    const Run run = make_run(samples[index], catalog);
    if (index >= first_held_out) {
      const std::vector<Run> runs = history.runs_of(run.setup->workload);
      of_incumbent.push_back(relative_error(incumbent, run, runs));
      of_challenger.push_back(relative_error(challenger, run, runs));
    }
    history.add(run);
  }
  if (of_challenger.size() < prediction::kMinTrialRows) {
    return {};
  }
  return prediction::compare_errors(of_challenger, of_incumbent);
}

}  // namespace fleetpulse::throughput
