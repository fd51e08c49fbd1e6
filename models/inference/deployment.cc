#include "models/inference/deployment.h"

#include <algorithm>

#include "models/learning/feature_key.h"

namespace fleetpulse::inference {
namespace {

using learning::combine;
using learning::key_of;

/// A 7B model on an A100, for an unknown size or hardware. The regression corrects for the choice.
constexpr Machine kPlaceholder{.params = 7e9, .tflops = 312, .bandwidth_gbs = 1555};

double at_least_one(std::optional<double> count) {
  return std::max(1.0, count.value_or(1));
}

std::optional<double> implied(Timing timing, const InferenceSample& sample) {
  const double steps = std::max(0.0, sample.output_tokens - 1);
  if (timing == Timing::kLatency && sample.ttft_s && (sample.tpot_s || steps == 0)) {
    return *sample.ttft_s + steps * sample.tpot_s.value_or(0);
  }
  if (timing == Timing::kTpot && sample.latency_s && sample.ttft_s && steps > 0) {
    return (*sample.latency_s - *sample.ttft_s) / steps;
  }
  if (timing == Timing::kTtft && sample.latency_s && sample.tpot_s) {
    return *sample.latency_s - steps * *sample.tpot_s;
  }
  return std::nullopt;
}

}  // namespace

Deployment make_deployment(const Descriptors& serving, const HardwareCatalog& catalog) {
  const std::string hardware = catalog.canonical(serving.hardware);
  const HardwareSpec spec = catalog.describe(hardware);
  const std::string precision = fold_case(serving.precision);
  Deployment made{.model = key_of(serving.model),
                  .hardware = key_of(fold_case(hardware)),
                  .stack = learning::combine_features(key_of(precision), serving.features),
                  .machine = kPlaceholder,
                  .has_params = serving.params >= 1,
                  .has_specs = spec.tflops > 0 && spec.bandwidth_gbs > 0};
  Machine& machine = made.machine;
  machine.tp = at_least_one(serving.tp);
  machine.bytes_per_param = bytes_per_param(precision);
  machine.params = made.has_params ? serving.params.value_or(0) : machine.params;
  if (made.has_specs) {
    machine.tflops = spec.tflops.value_or(0);
    machine.bandwidth_gbs = spec.bandwidth_gbs.value_or(0);
  }
  machine.memory_gb = spec.memory_gb.value_or(0);
  made.key = combine(combine(made.model, made.hardware), combine(made.stack, key_of(machine.tp)));
  return made;
}

Load make_load(const Descriptors& serving, double prompt_tokens, double output_tokens) {
  return {at_least_one(serving.batch_size), at_least_one(prompt_tokens),
          at_least_one(output_tokens)};
}

Cost cost_of(Timing timing, const Machine& machine, const Load& load) {
  switch (timing) {
    case Timing::kTtft:
      return first_token_cost(machine, load);
    case Timing::kTpot:
      return next_token_cost(machine, load);
    default:
      return request_cost(machine, load);
  }
}

std::optional<double> seconds_of(Timing timing, const InferenceSample& sample) {
  const EnumMap<Timing, std::optional<double>> stated{
      {sample.ttft_s, sample.tpot_s, sample.latency_s}};
  const std::optional<double> seconds = stated[timing] ? stated[timing] : implied(timing, sample);
  return seconds > 0 ? seconds : std::nullopt;
}

}  // namespace fleetpulse::inference
