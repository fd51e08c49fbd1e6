#include "models/inference/physics.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>

#include "models/throughput/roofline.h"

namespace fleetpulse::inference {
namespace {

constexpr double kFlopsPerParamPerToken = 2;
constexpr double kShareOfPeakFlops = 0.5;
constexpr double kShareOfPeakBandwidth = 0.7;

/// A typical shape for the size: params = 12 · layers · width², with width = 128 · layers.
double layers_of(const Machine& machine) {
  return std::cbrt(machine.params / (12 * 128 * 128));
}

double arithmetic_s(const Machine& machine, double tokens) {
  return kFlopsPerParamPerToken * machine.params * tokens /
         (machine.tp * machine.tflops * 1e12 * kShareOfPeakFlops);
}

double reading_s(const Machine& machine, double gigabytes) {
  return gigabytes / (machine.tp * machine.bandwidth_gbs * kShareOfPeakBandwidth);
}

/// The cost of one forward pass that does not depend on the load.
Cost pass_cost(const Machine& machine) {
  constexpr double kLayerS = 60e-6;
  constexpr double kAllReduceS = 30e-6;  // For each layer and doubling of the accelerators.
  Cost cost;
  cost.seconds[kWeights] = reading_s(machine, machine.weights_gb());
  cost.seconds[kLaunches] = layers_of(machine) * kLayerS;
  cost.seconds[kExchanges] = layers_of(machine) * kAllReduceS * std::log2(machine.tp);
  return cost;
}

}  // namespace

double Cost::total() const {
  return std::reduce(seconds.begin(), seconds.end());
}

Cost marked_up(Cost cost, const Markups& markups) {
  std::ranges::transform(cost.seconds, markups, cost.seconds.begin(), std::multiplies{});
  return cost;
}

// Each log error is divided among the parts by their shares of the time. Errors are capped, so that
// outliers weigh little. A part that the data hardly shows keeps a markup near 1.
Markups fit_markups(std::span<const Cost> costs, std::span<const double> actual_s) {
  constexpr int kRounds = 200;
  constexpr double kMaxLogError = 0.3;
  constexpr double kPriorWeight = 0.1;
  Markups markups = kNoMarkups;
  for (int round = 0; round < kRounds; ++round) {
    Markups errors{};
    Markups shares{};
    for (std::size_t row = 0; row < costs.size(); ++row) {
      const Cost cost = marked_up(costs[row], markups);
      const double total = cost.total();
      const double error = std::clamp(std::log(actual_s[row] / total), -kMaxLogError, kMaxLogError);
      for (std::size_t part = 0; part < kPartCount; ++part) {
        errors[part] += error * cost.seconds[part] / total;
        shares[part] += cost.seconds[part] / total;
      }
    }
    for (std::size_t part = 0; part < kPartCount; ++part) {
      markups[part] *= std::exp((errors[part] - kPriorWeight * std::log(markups[part])) /
                                (shares[part] + kPriorWeight));
    }
  }
  return markups;
}

double bytes_per_param(std::string_view precision) {
  const auto holds = [&](std::string_view bits) { return precision.find(bits) != precision.npos; };
  if (holds("32")) {
    return 4;
  }
  if (holds("8")) {
    return 1;
  }
  return holds("4") ? 0.5 : 2;
}

Cost first_token_cost(const Machine& machine, const Load& load) {
  Cost cost = pass_cost(machine);
  cost.seconds[kPrefill] = arithmetic_s(machine, load.batch_size * load.prompt_tokens) *
                           throughput::attention_factor(machine.params, load.prompt_tokens);
  return cost;
}

Cost next_token_cost(const Machine& machine, const Load& load) {
  // Keys and values of 8 heads of 128 numbers of 2 bytes, as with grouped-query attention.
  constexpr double kCacheGbPerLayerPerToken = 2 * 8 * 128 * 2 / 1e9;
  const double cached_tokens = load.batch_size * (load.prompt_tokens + load.output_tokens / 2);
  Cost cost = pass_cost(machine);
  cost.seconds[kCache] =
      reading_s(machine, cached_tokens * layers_of(machine) * kCacheGbPerLayerPerToken);
  cost.seconds[kSequences] = arithmetic_s(machine, load.batch_size);
  return cost;
}

Cost request_cost(const Machine& machine, const Load& load) {
  Cost cost = first_token_cost(machine, load);
  const Cost step = next_token_cost(machine, load);
  for (std::size_t part = 0; part < kPartCount; ++part) {
    cost.seconds[part] += (load.output_tokens - 1) * step.seconds[part];
  }
  return cost;
}

}  // namespace fleetpulse::inference
