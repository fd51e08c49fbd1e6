#include "models/inference/advice.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <span>
#include <tuple>
#include <utility>

namespace fleetpulse::inference {
namespace {

static_assert(static_cast<std::size_t>(Basis::kNone) == kCount<Situation>);

/// Fills in what `serving` leaves out from how its model is most often served on that hardware.
/// A deployment that has samples just as it is stated is left alone.
void complete(Descriptors& serving, const Model& model, const HardwareCatalog& catalog) {
  const Profile* profile = model.profile_of(serving.model);
  if (profile == nullptr) {
    return;
  }
  const Deployment stated = model.deployment_of(serving, catalog);
  const auto here = profile->usual_by_hardware.find(stated.hardware);
  const UsualServing& usual =
      here == profile->usual_by_hardware.end() ? profile->usual_by_hardware.at(0) : here->second;
  serving.batch_size = serving.batch_size.value_or(usual.batch_size);
  if (!model.timings[model.source_of(Timing::kLatency, stated)].seen.contains(stated.key)) {
    serving.tp = serving.tp.value_or(usual.tp);
    serving.precision = serving.precision.empty() ? usual.precision : serving.precision;
    serving.features.insert(usual.features.begin(), usual.features.end());
  }
}

/// The quantiles of an even mixture of log-normal `parts`, by bisection. Each part's spread is
/// fitted to the quantile that is being solved for, since real tails are longer than normal ones.
Quantiles mix(std::span<const Quantiles> parts) {
  const auto solve = [&](double share, double Quantiles::* tail, double tail_deviations) {
    constexpr int kHalvings = 24;
    constexpr double kLeastDeviation = 1e-6;
    const double deviation = std::max(
        kLeastDeviation, std::log(parts.front().*tail / parts.front().p50) / tail_deviations);
    double low = std::ranges::min(parts, {}, &Quantiles::p50).p50;
    double high = std::ranges::max(parts, {}, tail).*tail;
    for (int halving = 0; halving < kHalvings; ++halving) {
      const double middle = std::sqrt(low * high);
      double below = 0;
      for (const Quantiles& part : parts) {
        below += std::erfc(std::log(part.p50 / middle) / deviation / std::numbers::sqrt2) / 2;
      }
      (below < share * static_cast<double>(parts.size()) ? low : high) = middle;
    }
    return high;
  };
  constexpr double kNormalP90 = 1.2816;
  constexpr double kNormalP99 = 2.3263;
  const double p50 = solve(0.5, &Quantiles::p90, kNormalP90);
  const double p90 = std::max(p50, solve(0.9, &Quantiles::p90, kNormalP90));
  return {p50, p90, std::max(p90, solve(0.99, &Quantiles::p99, kNormalP99))};
}

/// One prediction for each of `outputs`, which are sorted; none if there is nothing to go on.
std::vector<Quantiles> predict_each(Timing timing, const Model& model, const Deployment& deployment,
                                    Load load, std::span<const double> outputs) {
  std::vector<Quantiles> each;
  for (const double output_tokens : outputs) {
    const double before = std::exchange(load.output_tokens, std::max(1.0, output_tokens));
    if (!each.empty() && before == load.output_tokens) {
      each.push_back(each.back());
    } else if (const std::optional<Quantiles> predicted = model.predict(timing, deployment, load)) {
      each.push_back(*predicted);
    }
  }
  return each;
}

void add_cost(std::span<const Quantiles> latencies, std::span<const double> outputs,
              std::optional<double> cost_per_gpu_hour, Option& option) {
  const double tokens = option.batch_size * std::reduce(outputs.begin(), outputs.end());
  if (!cost_per_gpu_hour) {
    option.notes.emplace_back("no price is configured for this hardware");
  } else if (tokens > 0) {
    double busy_s = 0;
    for (const Quantiles& latency : latencies) {
      busy_s += latency.p50;
    }
    option.cost_per_million_tokens =
        *cost_per_gpu_hour * option.tp * busy_s / to_seconds(kHour) / tokens * 1e6;
  }
}

void add_timings(const Model& model, const Deployment& deployment, const Load& load,
                 std::span<const double> outputs, std::optional<double> cost_per_gpu_hour,
                 Option& option) {
  for (const Timing timing : all_values<Timing>()) {
    const bool needs_no_length =
        timing == Timing::kTtft || (outputs.empty() && timing == Timing::kTpot);
    const std::vector<Quantiles> each =
        predict_each(timing, model, deployment, load,
                     needs_no_length ? std::span{&load.output_tokens, 1} : outputs);
    if (each.empty()) {
      continue;
    }
    option.timings[timing] = each.size() == 1 ? each.front() : mix(each);
    const Timing source = model.source_of(timing, deployment);
    option.basis = static_cast<Basis>(model.timings[source].situation_of(deployment));
    if (source != timing) {
      option.notes.push_back(
          fmt::format("{} is inferred from samples of {}", name_of(timing), name_of(source)));
    }
    if (timing == Timing::kLatency) {
      add_cost(each, outputs, cost_per_gpu_hour, option);
    }
  }
  if (option.basis == Basis::kNone) {
    option.notes.emplace_back(
        "nothing to predict from: the model needs samples or params, and the hardware samples or "
        "specifications");
  } else if (outputs.empty()) {
    option.notes.emplace_back("latency needs output_tokens, since this model has no samples");
  }
}

void check_objective(const Request& request, Option& option) {
  for (const Timing timing : all_values<Timing>()) {
    if (const std::optional<double>& max_s = request.max_s[timing]) {
      const std::optional<Quantiles>& predicted = option.timings[timing];
      const bool meets = predicted && (*predicted).*request.judged_at <= *max_s;
      option.meets_objective = option.meets_objective.value_or(true) && meets;
      if (predicted && !meets) {
        option.notes.push_back(fmt::format("misses the objective for {}", name_of(timing)));
      }
    }
  }
}

/// Sets `max_batch_size`. Each timing of the option is scaled as that of one request of `load`
/// scales with the batch, which spares predicting every output length at every batch size.
void add_max_batch_size(const Request& request, const Model& model, const Deployment& deployment,
                        const Load& load, Option& option) {
  const auto median_s = [&](Timing timing, double batch_size) {
    return model.predict(timing, deployment, {batch_size, load.prompt_tokens, load.output_tokens})
        .value_or(Quantiles{})
        .p50;
  };
  std::vector<std::pair<Timing, double>> max_medians_s;
  for (const Timing timing : all_values<Timing>()) {
    if (const std::optional<double>& max_s = request.max_s[timing]) {
      const std::optional<Quantiles>& predicted = option.timings[timing];
      if (!predicted) {
        return;
      }
      max_medians_s.emplace_back(
          timing, median_s(timing, load.batch_size) * *max_s / (*predicted).*request.judged_at);
    }
  }
  if (max_medians_s.empty()) {
    return;
  }
  // The search starts from the option's own batch, so that it agrees with `meets_objective`.
  const int own = static_cast<int>(std::min<double>(load.batch_size, kMaxBatchSize));
  const bool own_meets = option.meets_objective.value_or(false);
  int meeting = own_meets ? own : 0;
  int missing = own_meets ? kMaxBatchSize + 1 : own;
  while (missing - meeting > 1) {
    const int tried = std::min(2 * meeting + 1, std::midpoint(meeting, missing));
    const bool meets = std::ranges::all_of(max_medians_s, [&](const auto& most) {
      return median_s(most.first, tried) <= most.second;
    });
    (meets ? meeting : missing) = tried;
  }
  option.max_batch_size = meeting;
}

void check_memory(const Deployment& deployment, Option& option) {
  const double weights_gb = deployment.machine.weights_gb();
  const double memory_gb = deployment.machine.memory_gb * deployment.machine.tp;
  if (deployment.has_params && memory_gb > 0 && memory_gb < weights_gb &&
      option.basis != Basis::kMeasured) {
    option.feasible = false;
    option.notes.push_back(fmt::format(
        "the weights need {:.0f} GB of GPU memory, and it has {:.0f} GB", weights_gb, memory_gb));
  }
}

void rank(std::vector<Option>& options) {
  std::ranges::sort(options, {}, [](const Option& option) {
    const std::optional<Quantiles>& latency = option.timings[Timing::kLatency];
    return std::tuple{!option.feasible, !option.meets_objective.value_or(true),
                      option.cost_per_million_tokens.value_or(HUGE_VAL),
                      latency ? latency->p50 : HUGE_VAL, option.candidate};
  });
}

}  // namespace

std::vector<Option> advise(const Request& request, const Model& model,
                           const HardwareCatalog& catalog) {
  std::vector<Option> options;
  for (const prediction::Candidate& candidate : request.candidates) {
    Descriptors serving = request.serving;
    overlay(serving, candidate.differences);
    complete(serving, model, catalog);
    const Deployment deployment = model.deployment_of(serving, catalog);
    std::span<const double> outputs;
    if (request.output_tokens) {
      outputs = {&*request.output_tokens, 1};
    } else if (const Profile* profile = model.profile_of(serving.model)) {
      outputs = profile->output_tokens;
    }
    const Load load = make_load(serving, request.prompt_tokens,
                                outputs.empty() ? 1
                                                : std::reduce(outputs.begin(), outputs.end()) /
                                                      static_cast<double>(outputs.size()));
    Option option{.candidate = options.size(),
                  .hardware = catalog.canonical(serving.hardware),
                  .tp = deployment.machine.tp,
                  .batch_size = load.batch_size};
    const std::optional<double>& quote = candidate.cost_per_gpu_hour;
    add_timings(
        model, deployment, load, outputs,
        quote ? quote : catalog.price_at(option.hardware, candidate.cluster, request.priced_at),
        option);
    check_objective(request, option);
    check_memory(deployment, option);
    if (option.feasible) {
      add_max_batch_size(request, model, deployment, load, option);
    }
    options.push_back(std::move(option));
  }
  rank(options);
  return options;
}

}  // namespace fleetpulse::inference
