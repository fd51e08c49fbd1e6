#include "models/throughput/review.h"

#include <algorithm>
#include <cmath>

namespace fleetpulse::throughput {
namespace {

Request request_for(const Sample& attempt, const Setup& setup, const Model& model,
                    const HardwareCatalog& catalog) {
  Request request{.workload = setup.workload, .job = attempt.descriptors};
  if (is_usable(attempt)) {
    request.job.unit = setup.descriptors.unit;
  }
  request.candidates.emplace_back();
  for (const auto& [folded, name] : model.hardware) {
    const HardwareSpec* spec = catalog.find(name);
    if (spec != nullptr && spec->cost_per_gpu_hour && learning::key_of(folded) != setup.hardware) {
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

/// Compares prediction with prediction, so that a slow run is not taken for a saving.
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

const Option& Review::as_it_ran() const {
  return *std::ranges::find(advice.options, 0U, &Option::candidate);
}

Review review(const Sample& attempt, const Model& model, std::vector<Run> runs,
              const HardwareCatalog& catalog) {
  std::erase_if(runs, [&](const Run& run) { return run.time >= attempt.submitted(); });
  const Setup setup = make_setup(attempt, catalog);
  Review result{advise(request_for(attempt, setup, model, catalog), model, runs, catalog)};
  const Option& option = result.as_it_ran();
  Outcome& outcome = result.outcome;
  outcome.predicted = option.throughput.has_value();
  outcome.measured = is_usable(attempt);
  outcome.gpu_hours = attempt.gpu_hours();
  if (outcome.measured) {
    add_errors(option, attempt.throughput, outcome);
    if (const std::optional<double> looked_up = model.lookup_table.log_rate(setup)) {
      outcome.lookup_table_error = *looked_up - std::log(attempt.throughput);
    }
  }
  add_saving(option, result.advice.options.front(), attempt.ran, outcome);
  return result;
}

}  // namespace fleetpulse::throughput
