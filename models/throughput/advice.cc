#include "models/throughput/advice.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <tuple>

#include "base/statistics.h"
#include "models/runtime/finish.h"
#include "models/throughput/bounds.h"
#include "models/throughput/workload_defaults.h"

namespace fleetpulse::throughput {
namespace {

/// A request that names no unit gets the default one, unless its job is known only in another.
std::string unit_of(const Request& request, const Model& model, std::span<const Run> runs) {
  if (!request.job.unit.empty()) {
    return request.job.unit;
  }
  std::string latest;
  for (const Run& run : runs) {
    if (run.has_rate && latest != kDefaultUnit) {
      latest = run.setup->descriptors.unit;
    }
  }
  if (!latest.empty()) {
    return latest;
  }
  const Key type = learning::key_of(request.job.model);
  if (model.of_unit(kDefaultUnit).schema.profile_of(type) == nullptr) {
    for (const auto& [unit, unit_model] : model.units) {
      if (unit_model.schema.profile_of(type) != nullptr) {
        return unit;
      }
    }
  }
  return std::string{kDefaultUnit};
}

Basis basis_of(Situation situation) {
  switch (situation) {
    case Situation::kRepeat:
    case Situation::kReconfigured:
      return Basis::kHistory;
    case Situation::kRanElsewhere:
    case Situation::kNewWorkload:
      return Basis::kModel;
    default:
      return Basis::kSpec;
  }
}

void add_power(const Setup& setup, const CapEffect& cap, Objective objective, Option& option) {
  option.power_limit_watts = setup.descriptors.power_limit_watts;
  option.gpu_watts = cap.gpu_watts;
  if (option.power_limit_watts && !cap.rated_watts) {
    option.notes.emplace_back("the cap is ignored, since this hardware's `tdp_watts` is unknown");
  } else if (cap.is_curve_assumed) {
    option.notes.emplace_back(
        "the cap's effect is assumed: no job on this hardware has run under both so low a cap and "
        "another");
  }
  constexpr double kNotableRisk = 1.02;
  if (cap.energy_risk > kNotableRisk && objective == Objective::kEnergy) {
    option.notes.push_back(fmt::format(
        "ranked as using {:.0f}% more energy, since the cap may slow the job more than predicted",
        100 * (cap.energy_risk - 1)));
  }
  if (cap.is_draw_assumed && objective == Objective::kEnergy) {
    option.notes.emplace_back("the draw is taken from the rating, since no job's was measured");
  }
}

/// `is_new_type` says that neither the setup's model type nor its workload has run.
void add_throughput(const Setup& setup, std::optional<Estimate> estimate, const CapEffect& cap,
                    const IntervalScales& scales, bool is_new_type, Option& option) {
  option.energy_risk = cap.energy_risk;
  if (!estimate) {
    option.notes.emplace_back(
        "nothing to predict from: no runs of this workload or model in this unit, no transformer "
        "size, or no specifications for this hardware");
    return;
  }
  option.basis = basis_of(estimate->situation);
  option.history_runs = estimate->runs_here;
  estimate->half_width =
      std::hypot(estimate->half_width, kNormalWidth * std::sqrt(cap.log_speed_variance));
  const double half_width =
      estimate->half_width * std::exp(scales.log_of_rate[estimate->situation]);
  Quantiles logs{estimate->log_rate - half_width, estimate->log_rate,
                 estimate->log_rate + half_width};
  if (is_new_type) {
    logs = within_roofline(logs, setup);
  }
  estimate->log_rate += cap.log_speed;
  option.estimate = estimate;
  option.throughput = {std::exp(logs.p10 + cap.log_speed), std::exp(logs.p50 + cap.log_speed),
                       std::exp(logs.p90 + cap.log_speed)};
  if (estimate->runs_here == 0 && estimate->runs_elsewhere > 0) {
    option.notes.push_back(fmt::format("carried over from {} run{} on other hardware",
                                       estimate->runs_elsewhere,
                                       estimate->runs_elsewhere == 1 ? "" : "s"));
  }
}

void add_costs(std::optional<double> cost_per_gpu_hour, Option& option) {
  if (cost_per_gpu_hour) {
    option.cost_per_hour = *cost_per_gpu_hour * option.gpus;
  } else {
    option.notes.emplace_back("no price is configured for this hardware");
  }
  if (!option.throughput) {
    return;
  }
  const double usual = option.throughput->p50;
  if (option.cost_per_hour > 0) {
    option.throughput_per_cost = usual / *option.cost_per_hour;
    if (option.expected_goodput) {
      option.effective_throughput_per_cost = *option.throughput_per_cost * *option.expected_goodput;
    }
  }
  if (option.gpu_watts) {
    option.throughput_per_watt = usual / (*option.gpu_watts * option.gpus);
  }
}

std::optional<runtime::Forecast> runtime_from_work(const Descriptors& job, const Option& option,
                                                   const Overheads& measured,
                                                   const IntervalScales& scales,
                                                   runtime::Overhead overhead) {
  const std::optional<double> work = work_of(job);
  if (!work || !option.throughput) {
    return std::nullopt;
  }
  const auto [slow, usual, fast] = *option.throughput;
  Quantiles steady_s{*work / fast, *work / usual, *work / slow};
  if (!measured.bands.empty()) {
    steady_s = measured.added_to(steady_s);
    overhead.steady_goodput = 1;
  }
  const auto scaled = [&](double above) {
    const auto [p10, p50, p90] = steady_s;
    return p50 > 0 ? Quantiles{p50 * std::pow(p10 / p50, scales.below_runtime), p50,
                               p50 * std::pow(p90 / p50, above)}
                   : steady_s;
  };
  const double shown_safe_s = runtime_of_work(scaled(scales.of_safe_limit), overhead).p90;
  return runtime::Forecast{
      runtime::Basis::kThroughput, runtime_of_work(scaled(scales.above_runtime), overhead),
      std::max(safe_limit_of_work(steady_s, overhead), runtime::whole_minutes_s(shown_safe_s))};
}

/// Similar jobs' runtimes are under their own caps, which the job may not share.
void slow_down(double factor, runtime::Forecast& forecast) {
  auto& [p10, p50, p90] = forecast.runtime_s;
  forecast.runtime_s = {p10 * factor, p50 * factor, p90 * factor};
  if (forecast.safe_limit_s && factor > 1) {
    forecast.safe_limit_s = runtime::as_limit(*forecast.safe_limit_s * factor);
  }
}

void check_memory(MemoryVerdict verdict, Option& option) {
  option.fit = verdict.fit;
  option.feasible = verdict.fit != Fit::kImpossible;
  if (!verdict.reason.empty()) {
    option.notes.push_back(std::move(verdict.reason));
  }
}

/// The most that each of the job's GPUs may draw.
std::optional<double> most_watts(const Setup& setup) {
  const std::optional<double>& cap_watts = setup.descriptors.power_limit_watts;
  return cap_watts && setup.spec.tdp_watts ? std::min(cap_watts, setup.spec.tdp_watts)
                                           : setup.spec.tdp_watts;
}

void check_limit(double limit_s, Option& option) {
  if (option.runtime_basis == runtime::Basis::kThroughput && option.runtime_s &&
      option.runtime_s->p90 > limit_s) {
    option.notes.emplace_back(option.runtime_s->p50 > limit_s
                                  ? "needs more than its time limit"
                                  : "may need more than its time limit");
  }
}

void check_offer(const pools::Offer& offer, Option& option) {
  if (!offer.fits) {
    option.feasible = false;
    option.notes.push_back(offer.pool == 0
                               ? fmt::format("{} has no such hardware", offer.cluster)
                               : fmt::format("the pool has only {} GPUs", offer.installed_gpus));
  } else if (!offer.wait_s) {
    option.notes.emplace_back("too few of the pool's GPUs are in service now");
  }
  if (offer.is_promised_away) {
    option.notes.emplace_back("the pool's free GPUs were just advised to other jobs");
  }
  if (!offer.has_power.value_or(true)) {
    option.notes.emplace_back("the pool's boards lack the power for it");
  }
}

void check_deadline(double deadline_s, Option& option) {
  const Quantiles wait_s = option.wait_s().value_or(Quantiles{});
  if (!option.runtime_s && wait_s.p50 <= deadline_s) {
    option.notes.emplace_back("the deadline is not checked, since the runtime is unknown");
    return;
  }
  const Quantiles runtime_s = option.runtime_s.value_or(Quantiles{});
  const bool can_start = !option.offer || option.offer->wait_s;
  option.meets_deadline = can_start && wait_s.p50 + runtime_s.p50 <= deadline_s;
  if (!can_start || wait_s.p90 + runtime_s.p90 > deadline_s) {
    option.notes.emplace_back(*option.meets_deadline ? "may miss the deadline"
                                                     : "misses the deadline");
  }
}

/// An option's score under the objective; more is better. Nothing if it cannot be worked out.
std::optional<double> objective_score(const Option& option, Objective objective, bool has_rates) {
  switch (objective) {
    case Objective::kTime:
    case Objective::kFinish:
      // Similar jobs' runtimes say less of the hardware than a predicted throughput does.
      return option.runtime_s && (option.runtime_basis == runtime::Basis::kThroughput || !has_rates)
                 ? std::optional{-option.runtime_s->p50}
                 : std::nullopt;
    case Objective::kEnergy:
      if (!has_rates && option.energy_kwh) {
        return -*option.energy_kwh * option.energy_risk;
      }
      return option.throughput_per_watt
                 ? std::optional{*option.throughput_per_watt / option.energy_risk}
                 : std::nullopt;
    default:
      if (!has_rates && option.cost_total) {
        return -*option.cost_total;
      }
      if (option.throughput && option.cost_per_hour == 0.0) {
        return std::numeric_limits<double>::infinity();
      }
      return objective == Objective::kEffectiveCost && option.expected_goodput
                 ? option.effective_throughput_per_cost
                 : option.throughput_per_cost;
  }
}

/// More is better. A known finish comes first, and then a known wait.
auto earliness_of(const Option& option) {
  const std::optional<Quantiles> wait_s = option.wait_s();
  return std::pair{-option.finish_s().value_or(HUGE_VAL), wait_s ? -wait_s->p50 : -HUGE_VAL};
}

/// Once the best option's free GPUs are promised to other jobs, the shortest wait goes first. That
/// spreads a burst of requests under objectives that take no account of waits.
void spill_over(std::vector<Option>& options) {
  const Option& best = options.front();
  if (!best.offer || !best.offer->is_promised_away) {
    return;
  }
  const auto soonest = std::ranges::max_element(options, {}, [&](const Option& option) {
    return std::tuple{option.feasible, option.fit, option.meets_deadline.value_or(true),
                      option.throughput || !best.throughput, earliness_of(option).second};
  });
  std::rotate(options.begin(), soonest, soonest + 1);
}

/// Whether the figure that puts `option` before `next` lies within the 80% interval of either.
bool is_too_close(const Option& option, const Option& next, Objective objective) {
  const auto tier = [&](const Option& each) {
    return std::tuple{each.feasible, each.fit, each.meets_deadline.value_or(true),
                      objective_score(each, objective, true).has_value()};
  };
  if (!option.throughput || !next.throughput || !option.feasible || tier(option) != tier(next) ||
      (objective == Objective::kFinish && option.wait_s() != next.wait_s())) {
    return false;
  }
  const auto figure = [&](const Option& each) {
    return objective_score(each, objective, true).value_or(each.throughput->p50);
  };
  const auto half_width = [](const Option& each) {
    return std::log(each.throughput->p90 / each.throughput->p10) / 2;
  };
  double margin = std::max(half_width(option), half_width(next));
  // One setup at two prices, or under two caps, shares all of its error but the caps'.
  if (option.hardware == next.hardware && option.estimate->deviation == next.estimate->deviation) {
    constexpr double kLeastCapError = 0.01;
    const double by_caps =
        std::sqrt(std::abs(square(half_width(option)) - square(half_width(next))));
    margin =
        option.power_limit_watts == next.power_limit_watts ? 0 : std::max(by_caps, kLeastCapError);
  }
  return std::abs(std::log(figure(option) / figure(next))) < margin;
}

/// `cap_gains` has, by candidate, what its cap does to the work per joule. That is known even where
/// the throughput is not.
void rank(std::vector<Option>& options, Objective objective, std::span<const double> cap_gains) {
  const bool has_rates =
      std::ranges::any_of(options, [](const Option& each) { return each.throughput.has_value(); });
  std::ranges::sort(options, std::greater{}, [&](const Option& option) {
    return std::tuple{option.feasible,
                      option.fit,
                      option.meets_deadline.value_or(true),
                      objective == Objective::kFinish ? earliness_of(option) : std::pair{0., 0.},
                      objective_score(option, objective, has_rates),
                      option.throughput ? option.throughput->p50 : 0,
                      objective == Objective::kEnergy ? cap_gains[option.candidate] : 0,
                      -static_cast<std::ptrdiff_t>(option.candidate)};
  });
  if (objective != Objective::kFinish && !options.empty()) {
    spill_over(options);
  }
  for (std::size_t index = 0; index + 1 < options.size(); ++index) {
    if (is_too_close(options[index], options[index + 1], objective)) {
      options[index].notes.emplace_back(
          "cannot be told from the next option: they differ by less than their intervals");
    }
  }
}

/// Adds what the pool and the request's deadline and objective mean for an option.
void check_request(const Request& request, Option& option) {
  if (option.offer) {
    check_offer(*option.offer, option);
  }
  if (request.deadline_s) {
    check_deadline(*request.deadline_s, option);
  }
  if (request.objective == Objective::kEffectiveCost && !option.expected_goodput) {
    option.notes.emplace_back("ranked by cost, since expected goodput is unknown");
  }
  if (request.objective == Objective::kFinish && !option.offer) {
    option.notes.emplace_back("ranked by time, since no pool is known to give a wait");
  }
}

}  // namespace

std::optional<double> Option::finish_s() const {
  return wait_s() && runtime_s ? std::optional{wait_s()->p50 + runtime_s->p50} : std::nullopt;
}

void set_runtime(const runtime::Forecast& forecast, Option& option) {
  option.runtime_s = forecast.runtime_s;
  option.runtime_basis = forecast.basis;
  option.safe_limit_s = forecast.safe_limit_s;
  if (option.cost_per_hour) {
    option.cost_total = *option.cost_per_hour * forecast.runtime_s.p50 / to_seconds(kHour);
  }
  if (option.gpu_watts) {
    const double kilowatts = *option.gpu_watts * option.gpus / 1000;
    option.energy_kwh = kilowatts * forecast.runtime_s.p50 / to_seconds(kHour);
  }
}

Advice advise(const Request& request, const Model& model, std::span<const Run> runs,
              const HardwareCatalog& catalog, const reliability::GoodputForecast& forecast,
              const RuntimeSource& from_history, const OfferSource& offer_of) {
  Advice advice{.unit = unit_of(request, model, runs)};
  const std::vector<Run> own_runs = runs_in_unit(runs, advice.unit);
  const WorkloadDefaults defaults{own_runs.empty() ? runs : own_runs};
  std::vector<Setup> setups;
  setups.reserve(request.candidates.size());
  for (const prediction::Candidate& candidate : request.candidates) {
    Descriptors job = request.job;
    overlay(job, candidate.differences);
    job.unit = advice.unit;
    job.hardware = catalog.canonical(job.hardware);
    defaults.complete(job);
    setups.push_back(make_setup(std::move(job), request.workload, catalog));
  }

  const UnitModel& unit = model.of_unit(advice.unit);
  WorkloadPower power{model.power, runs};
  const auto estimates =
      unit.estimate(setups, smooth_rates(power.without_caps(own_runs), unit.run_variance));
  std::vector<double> cap_gains;
  for (std::size_t index = 0; index < setups.size(); ++index) {
    const Setup& setup = setups[index];
    const auto& [differences, quote, cluster] = request.candidates[index];
    Option option{.candidate = index,
                  .hardware = setup.descriptors.hardware,
                  .gpus = *setup.descriptors.gpus};
    const std::string_view asked = cluster.empty() ? request.cluster : cluster;
    if (offer_of) {
      option.offer = offer_of(asked, setup.descriptors, most_watts(setup));
    }
    const std::string_view place = option.offer ? option.offer->cluster : asked;
    option.expected_goodput = forecast.expected_goodput(place, option.hardware, option.gpus);
    const CapEffect& cap = power.under(setup, setup.descriptors.power_limit_watts);
    const bool is_new_type = own_runs.empty() && unit.schema.profile_of(setup.model) == nullptr;
    add_throughput(setup, estimates[index], cap, request.interval_scales, is_new_type, option);
    add_power(setup, cap, request.objective, option);
    cap_gains.push_back(std::exp(cap.log_speed) * power.under(setup, {}).gpu_watts.value_or(1) /
                        cap.gpu_watts.value_or(1) / cap.energy_risk);
    add_costs(quote ? quote : catalog.price_at(option.hardware, place, request.priced_at), option);
    auto time =
        runtime_from_work(setup.descriptors, option, model.overheads, request.interval_scales,
                          runtime::Overhead::of(forecast, place, option.hardware, option.gpus));
    if (!time && from_history) {
      time = from_history(place, setup.descriptors);
      if (time) {
        const CapEffect& usual = power.under(setup, defaults.usual_cap_watts(option.hardware));
        slow_down(std::exp(usual.log_speed - cap.log_speed), *time);
      }
    }
    if (time) {
      set_runtime(*time, option);
    }
    check_limit(setup.descriptors.time_limit_s.value_or(HUGE_VAL), option);
    check_memory(judge_memory(setup, unit.schema, runs), option);
    check_request(request, option);
    advice.options.push_back(std::move(option));
  }
  rank(advice.options, request.objective, cap_gains);
  return advice;
}

}  // namespace fleetpulse::throughput
