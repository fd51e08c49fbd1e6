#include "models/throughput/advice.h"

#include <absl/strings/str_cat.h>
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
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

void note_power(const CapEffect& cap, Objective objective, Option& option) {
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
}

void note_throughput(Option& option) {
  const std::optional<Estimate>& estimate = option.estimate;
  if (!estimate) {
    option.notes.emplace_back(
        "nothing to predict from: no runs of this workload or model in this unit, no transformer "
        "size, or no specifications for this hardware");
  } else if (estimate->runs_here == 0 && estimate->runs_elsewhere > 0) {
    option.notes.push_back(absl::StrCat("carried over from ", estimate->runs_elsewhere,
                                        estimate->runs_elsewhere == 1 ? " run" : " runs",
                                        " on other hardware"));
  }
}

void add_costs(std::optional<double> cost_per_gpu_hour, Option& option) {
  if (cost_per_gpu_hour) {
    option.cost_per_hour = *cost_per_gpu_hour * option.gpus;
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

/// The most that each of the job's GPUs may draw.
std::optional<double> most_watts(const Setup& setup) {
  const std::optional<double>& cap_watts = setup.descriptors.power_limit_watts;
  return cap_watts && setup.spec.tdp_watts ? std::min(cap_watts, setup.spec.tdp_watts)
                                           : setup.spec.tdp_watts;
}

void note_limit(double limit_s, Option& option) {
  if (option.runtime_basis == runtime::Basis::kThroughput && option.runtime_s &&
      option.runtime_s->p90 > limit_s) {
    option.notes.emplace_back(option.runtime_s->p50 > limit_s
                                  ? "needs more than its time limit"
                                  : "may need more than its time limit");
  }
}

void note_offer(const pools::Offer& offer, Option& option) {
  if (!offer.fits) {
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
  const double wait_s = option.wait_s().value_or(Quantiles{}).p50;
  if (option.runtime_s || wait_s > deadline_s) {
    const bool can_start = !option.offer || option.offer->wait_s;
    option.meets_deadline =
        can_start && wait_s + option.runtime_s.value_or(Quantiles{}).p50 <= deadline_s;
  }
}

void note_deadline(double deadline_s, Option& option) {
  const double late_s =
      option.wait_s().value_or(Quantiles{}).p90 + option.runtime_s.value_or(Quantiles{}).p90;
  if (!option.meets_deadline) {
    option.notes.emplace_back("the deadline is not checked, since the runtime is unknown");
  } else if (!*option.meets_deadline) {
    option.notes.emplace_back("misses the deadline");
  } else if (late_s > deadline_s) {
    option.notes.emplace_back("may miss the deadline");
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
void spill_over(std::vector<Option*>& options) {
  const Option& best = *options.front();
  if (!best.offer || !best.offer->is_promised_away) {
    return;
  }
  const auto soonest = std::ranges::max_element(options, {}, [&](const Option* option) {
    return std::tuple{option->feasible, option->fit, option->meets_deadline.value_or(true),
                      option->throughput || !best.throughput, earliness_of(*option).second};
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
std::vector<Option*> rank(std::span<Option> options, Objective objective, bool has_rates,
                          std::span<const double> cap_gains) {
  const auto merit_of = [&](const Option& option) {
    return std::tuple{option.feasible,
                      option.fit,
                      option.meets_deadline.value_or(true),
                      objective == Objective::kFinish ? earliness_of(option) : std::pair{0., 0.},
                      objective_score(option, objective, has_rates),
                      option.throughput ? option.throughput->p50 : 0,
                      objective == Objective::kEnergy ? cap_gains[option.candidate] : 0,
                      -static_cast<std::ptrdiff_t>(option.candidate)};
  };
  std::vector<decltype(merit_of(options.front()))> merits(options.size());
  std::ranges::transform(options, merits.begin(), merit_of);
  std::vector<Option*> ranked(options.size());
  std::iota(ranked.begin(), ranked.end(), options.data());
  std::ranges::sort(ranked, [&](const Option* one, const Option* other) {
    return merits[one->candidate] > merits[other->candidate];
  });
  if (objective != Objective::kFinish && !ranked.empty()) {
    spill_over(ranked);
  }
  return ranked;
}

/// Says what the pool and the request's deadline and objective mean for an option.
void note_request(const Request& request, Option& option) {
  if (option.offer) {
    note_offer(*option.offer, option);
  }
  if (request.deadline_s) {
    note_deadline(*request.deadline_s, option);
  }
  if (request.objective == Objective::kEffectiveCost && !option.expected_goodput) {
    option.notes.emplace_back("ranked by cost, since expected goodput is unknown");
  }
  if (request.objective == Objective::kFinish && !option.offer) {
    option.notes.emplace_back("ranked by time, since no pool is known to give a wait");
  }
}

std::vector<Setup> setups_of(const Request& request, const std::string& unit,
                             const WorkloadDefaults& defaults, const HardwareCatalog& catalog) {
  Setup shared{.descriptors = request.job, .workload = request.workload};
  shared.descriptors.unit = unit;
  // Descriptors are slow to move, so each setup is made in its place.
  std::vector<Setup> setups(request.candidates.size(), shared);
  for (std::size_t index = 0; index < setups.size(); ++index) {
    Descriptors& job = setups[index].descriptors;
    overlay(job, request.candidates[index].differences);
    job.hardware = catalog.canonical(job.hardware);
    defaults.complete(job);
    complete_setup(setups[index], catalog);
  }
  return setups;
}

/// Works out a request's options in steps, so that those which are not wanted are only ranked. It
/// lives no longer than its arguments.
class Candidates {
 public:
  Candidates(const Request& request, const Model& model, std::span<const Run> runs,
             const std::string& unit, const HardwareCatalog& catalog,
             const reliability::GoodputForecast& forecast)
      : request_(request),
        model_(model),
        unit_(model.of_unit(unit)),
        catalog_(catalog),
        forecast_(forecast),
        runs_(runs),
        own_runs_(runs_in_unit(runs, unit)),
        defaults_(own_runs_.empty() ? runs : own_runs_),
        setups_(setups_of(request, unit, defaults_, catalog)),
        power_(model.power, runs),
        workings_(setups_.size()) {}

  /// In the request's order, without runtimes and notes. The other steps come after this.
  std::vector<Option> options(const OfferSource& offer_of) {
    const auto estimates =
        unit_.estimate(setups_, smooth_rates(power_.without_caps(own_runs_), unit_.run_variance));
    std::vector<Option> all(setups_.size());
    for (std::size_t index = 0; index < all.size(); ++index) {
      all[index].candidate = index;
      add_figures(estimates[index], offer_of, all[index]);
    }
    return all;
  }

  /// As `rank` takes them. Empty unless the objective is energy.
  std::span<const double> cap_gains() const { return cap_gains_; }

  void add_runtime(const RuntimeSource& from_history, Option& option) {
    const Setup& setup = setups_[option.candidate];
    const auto& [place, cap, memory_note] = workings_[option.candidate];
    auto time =
        runtime_from_work(setup.descriptors, option, model_.overheads, request_.interval_scales,
                          runtime::Overhead::of(forecast_, place, option.hardware, option.gpus));
    if (!time && from_history) {
      time = from_history(place, setup.descriptors);
      if (time) {
        const CapEffect& usual = power_.under(setup, defaults_.usual_cap_watts(option.hardware));
        slow_down(std::exp(usual.log_speed - cap->log_speed), *time);
      }
    }
    if (time) {
      set_runtime(*time, option);
    }
    if (request_.deadline_s) {
      check_deadline(*request_.deadline_s, option);
    }
  }

  /// Adds the notes of an option that has its runtime. `next` is ranked after it, or null.
  void explain(const Option* next, Option& option) const {
    constexpr std::size_t kUsualNotes = 4;
    const auto& [place, cap, memory_note] = workings_[option.candidate];
    option.notes.reserve(kUsualNotes);
    note_throughput(option);
    note_power(*cap, request_.objective, option);
    if (!option.cost_per_hour) {
      option.notes.emplace_back("no price is configured for this hardware");
    }
    note_limit(setups_[option.candidate].descriptors.time_limit_s.value_or(HUGE_VAL), option);
    if (!memory_note.empty()) {
      option.notes.push_back(memory_note);
    }
    note_request(request_, option);
    if (next != nullptr && is_too_close(option, *next, request_.objective)) {
      option.notes.emplace_back(
          "cannot be told from the next option: they differ by less than their intervals");
    }
  }

 private:
  /// What an option's later steps need of its first.
  struct Workings {
    std::string_view place;  ///< Its cluster, if known.
    const CapEffect* cap = nullptr;
    std::string memory_note;
  };

  void add_figures(const std::optional<Estimate>& estimate, const OfferSource& offer_of,
                   Option& option) {
    const Setup& setup = setups_[option.candidate];
    const auto& [differences, quote, cluster] = request_.candidates[option.candidate];
    option.hardware = setup.descriptors.hardware;
    option.gpus = *setup.descriptors.gpus;
    const std::string_view asked = cluster.empty() ? request_.cluster : cluster;
    if (offer_of) {
      option.offer = offer_of(asked, setup.descriptors, most_watts(setup));
    }
    const std::string_view place = option.offer ? option.offer->cluster : asked;
    option.expected_goodput = forecast_.expected_goodput(place, option.hardware, option.gpus);
    const CapEffect& cap = power_.under(setup, setup.descriptors.power_limit_watts);
    const bool is_new_type = own_runs_.empty() && unit_.schema.profile_of(setup.model) == nullptr;
    add_throughput(setup, estimate, cap, request_.interval_scales, is_new_type, option);
    option.power_limit_watts = setup.descriptors.power_limit_watts;
    option.gpu_watts = cap.gpu_watts;
    if (request_.objective == Objective::kEnergy) {
      cap_gains_.push_back(std::exp(cap.log_speed) * power_.under(setup, {}).gpu_watts.value_or(1) /
                           cap.gpu_watts.value_or(1) / cap.energy_risk);
    }
    add_costs(quote ? quote : catalog_.price_at(option.hardware, place, request_.priced_at),
              option);
    MemoryVerdict memory = judge_memory(setup, unit_.schema, runs_);
    option.fit = memory.fit;
    option.feasible = memory.fit != Fit::kImpossible && (!option.offer || option.offer->fits);
    workings_[option.candidate] = {place, &cap, std::move(memory.reason)};
  }

  const Request& request_;
  const Model& model_;
  const UnitModel& unit_;
  const HardwareCatalog& catalog_;
  const reliability::GoodputForecast& forecast_;
  std::span<const Run> runs_;
  std::vector<Run> own_runs_;  // Those with a rate in the request's unit.
  WorkloadDefaults defaults_;
  std::vector<Setup> setups_;
  WorkloadPower power_;
  std::vector<Workings> workings_;
  std::vector<double> cap_gains_;
};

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
  Candidates candidates{request, model, runs, advice.unit, catalog, forecast};
  std::vector<Option> options = candidates.options(offer_of);
  const bool has_rates =
      std::ranges::any_of(options, [](const Option& each) { return each.throughput.has_value(); });
  const bool ranks_by_runtime = !has_rates || request.deadline_s ||
                                request.objective == Objective::kTime ||
                                request.objective == Objective::kFinish;
  if (ranks_by_runtime) {
    for (Option& option : options) {
      candidates.add_runtime(from_history, option);
    }
  }
  const std::vector<Option*> ranked =
      rank(options, request.objective, has_rates, candidates.cap_gains());

  const std::size_t wanted = std::min(ranked.size(), request.limit);
  advice.options.reserve(wanted);
  for (std::size_t position = 0; position < wanted; ++position) {
    Option& option = advice.options.emplace_back(std::move(*ranked[position]));
    if (!ranks_by_runtime) {
      candidates.add_runtime(from_history, option);
    }
    candidates.explain(position + 1 < ranked.size() ? ranked[position + 1] : nullptr, option);
  }
  return advice;
}

}  // namespace fleetpulse::throughput
