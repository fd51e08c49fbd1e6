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

double cache_gb_per_token(const Machine& machine) {
  // Keys and values of 8 heads of 128 numbers of 2 bytes, as with grouped-query attention.
  constexpr double kGbPerLayer = 2 * 8 * 128 * 2 / 1e9;
  return layers_of(machine) * kGbPerLayer * machine.batching.cache_markup;
}

/// The requests that are being served: as many as there is room for, and of the usual lengths.
Load served_of(const Machine& machine, Load load) {
  constexpr double kUsualMemoryGb = 80;
  constexpr double kUsableShare = 0.9;
  constexpr double kLeastShare = 0.05;
  const Batching& batching = machine.batching;
  if (batching.others_prompt_tokens > 0) {
    load.prompt_tokens = batching.others_prompt_tokens;
    load.output_tokens = batching.others_output_tokens;
  }
  const double memory_gb =
      machine.tp * (machine.memory_gb > 0 ? machine.memory_gb : kUsualMemoryGb);
  const double cache_gb =
      std::max(kUsableShare * memory_gb - machine.weights_gb(), kLeastShare * memory_gb);
  if (batching.is_cache_bounded) {
    const double room =
        cache_gb / cache_gb_per_token(machine) / (load.prompt_tokens + load.output_tokens);
    load.batch_size = std::min(load.batch_size, std::max(1.0, room));
  }
  load.batch_size = std::min(load.batch_size, batching.max_sequences);
  return load;
}

double prefill_s(const Machine& machine, double prompt_tokens) {
  return arithmetic_s(machine, prompt_tokens) *
         throughput::attention_factor(machine.params, prompt_tokens);
}

/// The time between two tokens of each of the `served` requests.
Cost step_cost(const Machine& machine, const Load& served) {
  const double cached_tokens =
      served.batch_size * (served.prompt_tokens + served.output_tokens / 2);
  Cost cost = pass_cost(machine);
  cost.seconds[kCache] = reading_s(machine, cached_tokens * cache_gb_per_token(machine));
  cost.seconds[kSequences] = arithmetic_s(machine, served.batch_size);
  if (machine.batching.is_continuous) {
    cost.seconds[kPrefill] =
        (served.batch_size - 1) * prefill_s(machine, served.prompt_tokens) / served.output_tokens;
  }
  return cost;
}

/// From a request's admission to its first token.
Cost admission_cost(const Machine& machine, const Load& served, double prompt_tokens) {
  Cost cost = pass_cost(machine);
  cost.seconds[kPrefill] = prefill_s(machine, prompt_tokens);
  if (machine.batching.is_continuous) {
    cost.add(step_cost(machine, served), 1 - 1 / served.batch_size);  // The step under way.
  } else {
    cost.seconds[kPrefill] += (served.batch_size - 1) * prefill_s(machine, served.prompt_tokens);
  }
  return cost;
}

}  // namespace

double Cost::total() const {
  return std::reduce(seconds.begin(), seconds.end());
}

void Cost::add(const Cost& other, double times) {
  for (std::size_t part = 0; part < kPartCount; ++part) {
    seconds[part] += times * other.seconds[part];
  }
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
  const Load served = served_of(machine, load);
  Cost cost = admission_cost(machine, served, load.prompt_tokens);
  // By Little's law, a request waits one service time for each waiting request per served one.
  if (const double turns = load.batch_size / served.batch_size - 1; turns > 0) {
    cost.add(admission_cost(machine, served, served.prompt_tokens), turns);
    cost.add(step_cost(machine, served), turns * (served.output_tokens - 1));
  }
  return cost;
}

Cost next_token_cost(const Machine& machine, const Load& load) {
  return step_cost(machine, served_of(machine, load));
}

Cost request_cost(const Machine& machine, const Load& load) {
  Cost cost = first_token_cost(machine, load);
  cost.add(next_token_cost(machine, load), load.output_tokens - 1);
  return cost;
}

}  // namespace fleetpulse::inference
