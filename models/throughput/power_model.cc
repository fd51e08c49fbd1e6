#include "models/throughput/power_model.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <ranges>
#include <tuple>

#include "base/statistics.h"
#include "models/learning/cancellation.h"

namespace fleetpulse::throughput {
namespace {

using learning::combine;
using learning::key_of;
using learning::Normal;
using learning::Observation;
using learning::Terms;
using learning::VariancePrior;
using Regression = PowerModel::Regression;

/// How many of a setup's latest runs under one cap stand for it.
constexpr std::size_t kRunsPerCap = 5;
/// The variance of a measurement, beyond what the regressions learn.
constexpr double kLeastNoise = square(0.01);

/// The scopes of terms, widest first. Each has two groups: its level, and its shape over caps or
/// batch sizes.
enum PowerScope : std::uint8_t {
  kOfFleet,
  kOfHardware,
  kOfTypeHere,
  kOfWorkloadHere,
  kOfSetup,
  kOfType,
  kOfWorkload,
  kPowerScopes,
};
constexpr std::uint32_t kSweepLevelGroup = 2 * kPowerScopes;
constexpr std::uint32_t kNoiseGroup = kSweepLevelGroup + 1;
using PowerPriors = std::array<VariancePrior, kNoiseGroup + 1>;

/// From the standard deviations of each scope's level and shape.
constexpr PowerPriors power_priors(const std::array<std::array<double, 2>, kPowerScopes>& scopes) {
  PowerPriors priors;
  for (std::size_t group = 0; group < kSweepLevelGroup; ++group) {
    // Two or three hardware types say too little about how the next will differ.
    priors[group] = {square(scopes[group / 2][group % 2]), group / 2 > kOfHardware};
  }
  priors[kSweepLevelGroup] = {square(1.0), false};
  priors[kNoiseGroup] = {square(0.03), false};
  return priors;
}
constexpr PowerPriors kCurvePriors =
    power_priors({{{.1, .1}, {.3, .3}, {.1, .1}, {.05, .05}, {.05, .05}, {.05, .05}, {.05, .05}}});
constexpr PowerPriors kDemandPriors =
    power_priors({{{.4, .1}, {.2, .05}, {.15, .1}, {.1, .05}, {.05, .05}, {.3, .1}, {.15, .05}}});

std::array<Key, kPowerScopes> power_scope_keys(const Setup& setup) {
  return {0,
          setup.hardware,
          combine(setup.model, setup.hardware),
          combine(setup.workload, setup.hardware),
          setup.key,
          setup.model,
          setup.workload};
}

learning::Term power_term(std::uint32_t group, Key key, double value) {
  return {combine(key, group), group, static_cast<float>(value)};
}

/// A piecewise linear function of `position`, with a knot at each whole number.
void add_shape(std::uint32_t scope, Key key, double position, double scale, Terms& terms) {
  const double below = std::floor(position);
  for (const double knot : {below, below + 1}) {
    terms.push_back(power_term(2 * scope + 1, combine(key, key_of(knot + 0.5)),
                               scale * (1 - std::abs(position - knot))));
  }
}

Terms demand_terms(const Setup& setup) {
  const Descriptors& job = setup.descriptors;
  const std::array keys = power_scope_keys(setup);
  Terms terms;
  for (std::uint32_t scope = 0; scope < kPowerScopes; ++scope) {
    terms.push_back(power_term(2 * scope, keys[scope], 1));
  }
  if (job.batch_size) {
    // A larger batch keeps a GPU busier. The knots lie a factor of four apart, from a batch of 32.
    const double position = (std::log2(*job.batch_size) - std::log2(*job.gpus * 32)) / 2;
    for (const std::uint32_t scope : {kOfType, kOfTypeHere}) {
      add_shape(scope, keys[scope], position, 1, terms);
      terms.push_back(power_term(2 * scope + 1, keys[scope], position));
    }
  }
  return terms;
}

Normal sum_of_terms(const Regression& regression, const PowerPriors& priors, const Terms& terms) {
  Normal sum;
  for (const auto& [key, group, value] : terms) {
    if (const auto known = regression.coefficients.find(key);
        known != regression.coefficients.end()) {
      sum.mean += known->second.mean * value;
      sum.variance += known->second.variance * square(value);
    } else {
      const bool is_learned = group < regression.variances.size();
      sum.variance +=
          (is_learned ? regression.variances[group] : priors[group].variance) * square(value);
    }
  }
  return sum;
}

/// Related observations must be adjacent.
Regression fit_regression(std::span<const Observation> observations, const PowerPriors& priors,
                          const std::stop_token& stop) {
  if (observations.empty()) {
    return {};
  }
  // Variances show in differences between neighbours, so the sample is of stretches of them.
  constexpr std::size_t kStretch = 30;
  constexpr std::size_t kMaxSample = 300;
  const std::size_t every = observations.size() / kMaxSample + 1;
  std::vector<Observation> sample;
  for (std::size_t index = 0; index < observations.size(); ++index) {
    if (index / kStretch % every == 0) {
      sample.push_back(observations[index]);
    }
  }
  Regression regression{learning::estimate_variances(sample, priors, stop)};
  regression.coefficients = learning::fit_coefficients(observations, regression.variances, stop);
  for (const Observation& observation : observations) {
    for (const learning::Term& term : observation.terms) {
      if (term.group >= kSweepLevelGroup) {
        regression.coefficients.erase(term.key);
      }
    }
  }
  return regression;
}

std::optional<double> rating_of(const PowerModel& model, const Setup& setup) {
  if (setup.spec.tdp_watts > 0) {
    return setup.spec.tdp_watts;
  }
  const auto seen = model.hardware.find(setup.hardware);
  return seen == model.hardware.end() ? std::nullopt : std::optional{seen->second.highest_watts};
}

/// A cap's effect as logs of ratios to no cap.
struct CapRatios {
  double speed = 0;
  double draw = 0;
};

/// The arguments are shares of the rating.
CapRatios assumed_curve(double cap, double demand) {
  // Draw varies within a step, so a cap begins to bite before it reaches the mean.
  constexpr double kSharpness = 6;
  // Memory and leakage draw this share of the rating at any clock.
  constexpr double kStaticShare = 0.25;
  // The first watts saved cost little speed, since voltage falls with the clock. Once the voltage
  // is at its floor, speed falls in proportion to the dynamic power.
  constexpr double kSteepness = 2.5;
  constexpr double kLeastDynamic = 0.02;

  demand = std::min(demand, 1.0);
  const double draw = std::pow(
      1 + std::pow(demand / cap, kSharpness) - std::pow(demand, kSharpness), -1 / kSharpness);
  const double fixed = std::min(kStaticShare / demand, 0.5);
  const double dynamic = std::clamp((draw - fixed) / (1 - fixed), kLeastDynamic, 1.0);
  return {std::log1p(-std::pow(1 - dynamic, kSteepness)), std::log(draw)};
}

/// One setup's curve, at a given demand.
struct CapCurve {
  const PowerModel& model;
  const Setup& setup;
  double rated_watts;
  double demand_watts;

  double share_of(std::optional<double> cap_watts) const {
    constexpr double kLeastShare = 0.01;
    return std::clamp(cap_watts.value_or(rated_watts) / rated_watts, kLeastShare, 1.0);
  }

  CapRatios assumed(std::optional<double> cap_watts, double demand_scale = 1) const {
    return assumed_curve(share_of(cap_watts), demand_scale * demand_watts / rated_watts);
  }

  /// Each is in proportion to how deeply the cap bites, so a light job gets no correction.
  Terms terms(std::optional<double> cap_watts) const {
    constexpr double kKnots = 10;
    const double depth = -assumed(cap_watts).draw;
    const std::array keys = power_scope_keys(setup);
    Terms all;
    for (std::uint32_t scope = 0; scope <= kOfSetup && depth > 0; ++scope) {
      all.push_back(power_term(2 * scope, keys[scope], depth));
      add_shape(scope, keys[scope], kKnots * share_of(cap_watts), depth, all);
    }
    return all;
  }

  double watts(std::optional<double> cap_watts) const {
    const double correction = sum_of_terms(model.draw, kCurvePriors, terms(cap_watts)).mean;
    return demand_watts * std::exp(std::min(0.0, assumed(cap_watts).draw + correction));
  }

  /// Moves the demand towards one that explains a measured draw. A draw that is pinned at its cap
  /// says little about the demand, and moves it little.
  void match(double measured_watts, std::optional<double> cap_watts) {
    constexpr int kSteps = 4;
    for (int step = 0; step < kSteps; ++step) {
      demand_watts = std::min(demand_watts * measured_watts / watts(cap_watts),
                              std::max(rated_watts, measured_watts));
    }
  }
};

/// A draw far from the rating is a failed meter's, or a whole node's.
bool has_plausible_draw(const Run& run) {
  const double rated_watts = run.setup->spec.tdp_watts.value_or(0);
  return run.gpu_watts >= 1 && *run.gpu_watts <= (rated_watts > 0 ? 2 * rated_watts : 1e4);
}

/// The latest runs of one setup under one cap.
struct CapRuns {
  std::vector<double> watts;
  std::vector<double> log_rates;

  void add_earlier(const Run& run) {
    if (has_plausible_draw(run) && watts.size() < kRunsPerCap) {
      watts.push_back(*run.gpu_watts);
    }
    if (run.has_rate && log_rates.size() < kRunsPerCap) {
      log_rates.push_back(run.log_rate);
    }
  }
};

/// One setup's runs by cap, highest first. No cap is an infinite one.
struct Sweep {
  const Setup* setup = nullptr;
  std::map<double, CapRuns, std::greater<>> by_cap;

  void add_earlier(const Run& run) { by_cap[run.cap_watts.value_or(HUGE_VAL)].add_earlier(run); }

  /// Matches `curve` to the draw under the highest cap that has one. False if none has.
  bool match(CapCurve& curve) const {
    const auto measured =
        std::ranges::find_if(by_cap, [](const auto& each) { return !each.second.watts.empty(); });
    if (measured != by_cap.end()) {
      curve.match(median(measured->second.watts), measured->first);
    }
    return measured != by_cap.end();
  }
};

/// The newest setups that have run under a cap or have a draw, related ones together.
std::vector<Sweep> sweeps_of(std::span<const Run> runs) {
  constexpr std::size_t kMostSetups = 6000;
  constexpr std::size_t kMostCaps = 24;
  std::map<std::tuple<Key, Key, Key, Key>, Sweep> by_setup;
  const auto place = [](const Setup& setup) {
    return std::tuple{setup.hardware, setup.model, setup.workload, setup.key};
  };
  for (const Run& run : std::views::reverse(runs)) {
    if (by_setup.size() < kMostSetups && (run.cap_watts || has_plausible_draw(run))) {
      by_setup[place(*run.setup)].setup = run.setup.get();
    }
  }
  for (const Run& run : std::views::reverse(runs)) {
    const auto found = by_setup.find(place(*run.setup));
    if (found != by_setup.end() && found->second.by_cap.size() < kMostCaps) {
      found->second.add_earlier(run);
    }
  }
  std::vector<Sweep> sweeps;
  std::ranges::move(std::views::values(by_setup), std::back_inserter(sweeps));
  return sweeps;
}

/// Adds what a sweep measured beyond the assumed curve, if it measured under several caps.
/// `log_of` gives the log of a measurement under one cap, or nothing.
template <class LogOf>
void observe_sweep(const Sweep& sweep, const CapCurve& curve, double CapRatios::* assumed,
                   LogOf log_of, std::vector<Observation>& observations) {
  const double max_gap = std::log(8.0);  // Beyond it, something else than the cap has changed.
  std::vector<Observation> points;
  std::optional<double> first;
  for (const auto& [cap_watts, runs] : sweep.by_cap) {
    if (const std::optional<double> measured = log_of(runs)) {
      const double gap = *measured - curve.assumed(cap_watts).*assumed;
      first = first.value_or(gap);
      if (std::abs(gap - *first) < max_gap) {
        Terms terms = curve.terms(cap_watts);
        terms.push_back(power_term(kSweepLevelGroup, sweep.setup->key, 1));
        terms.push_back(power_term(kNoiseGroup, combine(sweep.setup->key, key_of(cap_watts)), 1));
        points.push_back({std::move(terms), gap - *first, kLeastNoise});
      }
    }
  }
  if (points.size() > 1) {
    std::ranges::move(points, std::back_inserter(observations));
  }
}

void learn_hardware(std::span<const Sweep> sweeps, PowerModel& model) {
  for (const Sweep& sweep : sweeps) {
    PowerModel::Hardware& seen = model.hardware[sweep.setup->hardware];
    for (const auto& [cap_watts, runs] : sweep.by_cap) {
      seen.highest_watts = std::max({seen.highest_watts, std::isinf(cap_watts) ? 1 : cap_watts,
                                     runs.watts.empty() ? 1 : median(runs.watts)});
    }
    if (sweep.by_cap.size() > 1) {
      double& lowest = seen.lowest_compared_cap_watts;
      lowest = std::min(lowest > 0 ? lowest : HUGE_VAL, sweep.by_cap.rbegin()->first);
    }
  }
}

/// The curve at the demand that the regression expects, and the variance of that demand's log.
std::pair<CapCurve, double> expected_curve(const PowerModel& model, const Setup& setup,
                                           double rated_watts) {
  constexpr double kMostOverRating = 1.1;
  const Normal share = sum_of_terms(model.demand, kDemandPriors, demand_terms(setup));
  return {
      {model, setup, rated_watts, rated_watts * std::min(std::exp(share.mean), kMostOverRating)},
      share.variance};
}

void learn_demand(std::span<const Sweep> sweeps, PowerModel& model, const std::stop_token& stop) {
  std::vector<Observation> observations;
  for (const Sweep& sweep : sweeps) {
    const double rated_watts = *rating_of(model, *sweep.setup);
    if (CapCurve curve{model, *sweep.setup, rated_watts, rated_watts}; sweep.match(curve)) {
      observations.push_back(
          {demand_terms(*sweep.setup), std::log(curve.demand_watts / rated_watts), kLeastNoise});
    }
  }
  model.demand = fit_regression(observations, kDemandPriors, stop);
}

void learn_curves(std::span<const Sweep> sweeps, PowerModel& model, const std::stop_token& stop) {
  constexpr std::size_t kMostPoints = 12'000;
  const auto log_rate = [](const CapRuns& runs) {
    return runs.log_rates.empty() ? std::nullopt : std::optional{median(runs.log_rates)};
  };
  const auto log_watts = [](const CapRuns& runs) {
    return runs.watts.empty() ? std::nullopt : std::optional{std::log(median(runs.watts))};
  };
  std::vector<Observation> speeds;
  std::vector<Observation> draws;
  for (const Sweep& sweep : sweeps) {
    learning::throw_if_stopped(stop);
    if (sweep.by_cap.size() > 1 && std::max(speeds.size(), draws.size()) < kMostPoints) {
      CapCurve curve = expected_curve(model, *sweep.setup, *rating_of(model, *sweep.setup)).first;
      sweep.match(curve);
      observe_sweep(sweep, curve, &CapRatios::speed, log_rate, speeds);
      observe_sweep(sweep, curve, &CapRatios::draw, log_watts, draws);
    }
  }
  model.speed = fit_regression(speeds, kCurvePriors, stop);
  model.draw = fit_regression(draws, kCurvePriors, stop);
}

/// The setup's own draws. If training saw no draw of its workload on this hardware, those of the
/// workload's other setups there will do.
Sweep own_draws(const PowerModel& model, const Setup& setup, std::span<const Run> runs) {
  const Key term = power_term(2 * kOfWorkloadHere, power_scope_keys(setup)[kOfWorkloadHere], 1).key;
  const bool is_known = model.demand.coefficients.contains(term);
  Sweep same;
  Sweep others;
  for (const Run& run : std::views::reverse(runs)) {
    if (run.gpu_watts && run.setup->hardware == setup.hardware && has_plausible_draw(run)) {
      if (run.setup->key == setup.key) {
        same.add_earlier(run);
      } else if (!is_known) {
        others.add_earlier(run);
      }
    }
  }
  return same.by_cap.empty() ? others : same;
}

CapEffect effect_of(const PowerModel& model, const Setup& setup, std::optional<double> cap_watts,
                    std::span<const Run> runs) {
  const Sweep own = own_draws(model, setup, runs);
  const std::optional<double> rated_watts = rating_of(model, setup);
  if (!rated_watts) {
    return {.gpu_watts = own.by_cap.empty()
                             ? std::nullopt
                             : std::optional{median(own.by_cap.begin()->second.watts)}};
  }
  if (!cap_watts && own.by_cap.empty() && model.demand.coefficients.empty()) {
    return {.gpu_watts = rated_watts, .rated_watts = rated_watts, .is_draw_assumed = true};
  }
  auto [curve, demand_variance] = expected_curve(model, setup, *rated_watts);
  const bool has_own = own.match(curve);
  CapEffect effect{.gpu_watts = curve.demand_watts,
                   .rated_watts = rated_watts,
                   .is_draw_assumed = !has_own && model.demand.coefficients.empty()};
  if (curve.share_of(cap_watts) == 1) {
    return effect;
  }
  const Normal correction = sum_of_terms(model.speed, kCurvePriors, curve.terms(cap_watts));
  const double spread = has_own ? 1 : std::exp(std::sqrt(demand_variance));
  const CapRatios usual = curve.assumed(cap_watts);
  const CapRatios lighter = curve.assumed(cap_watts, 1 / spread);
  const CapRatios heavier = curve.assumed(cap_watts, spread);
  const auto seen = model.hardware.find(setup.hardware);
  const double lowest = seen == model.hardware.end() ? 0 : seen->second.lowest_compared_cap_watts;
  effect.gpu_watts = curve.watts(cap_watts);
  effect.log_speed = std::min(0.0, usual.speed + correction.mean);
  effect.log_speed_variance = correction.variance + square((lighter.speed - heavier.speed) / 2);
  // The learned corrections are in proportion to how deeply the cap bites.
  const CapRatios learned{effect.log_speed, std::log(*effect.gpu_watts / curve.demand_watts)};
  const auto energy = [&](const CapRatios& assumed) {
    const double depth = usual.draw < 0 ? assumed.draw / usual.draw : 0;
    return std::exp(std::min(0.0, assumed.draw + depth * (learned.draw - usual.draw)) -
                    std::min(0.0, assumed.speed + depth * (learned.speed - usual.speed)));
  };
  effect.energy_risk = std::max(1.0, (energy(lighter) + energy(heavier)) / 2 / energy(usual));
  effect.is_curve_assumed = lowest == 0 || cap_watts < lowest;
  if (effect.is_curve_assumed) {
    effect.energy_risk *=
        std::exp(correction.variance / 2);  // A log-normal's mean over its median.
  }
  return effect;
}

}  // namespace

PowerModel PowerModel::learn(std::span<const Run> runs, const std::stop_token& stop) {
  const std::vector<Sweep> sweeps = sweeps_of(runs);
  PowerModel model;
  learn_hardware(sweeps, model);
  learn_demand(sweeps, model, stop);
  learn_curves(sweeps, model, stop);
  if (!model.draw.coefficients.empty()) {
    learn_demand(sweeps, model, stop);  // The learned curve tells capped setups' demand better.
  }
  return model;
}

const CapEffect& WorkloadPower::under(const Setup& setup, std::optional<double> cap_watts) {
  const auto [entry, is_new] = known_.try_emplace({setup.key, cap_watts});
  if (is_new) {
    entry->second = effect_of(model_, setup, cap_watts, runs_);
  }
  return entry->second;
}

std::vector<Run> WorkloadPower::without_caps(std::vector<Run> runs) {
  for (Run& run : runs) {
    if (run.cap_watts) {
      run.log_rate -= under(*run.setup, run.cap_watts).log_speed;
    }
  }
  return runs;
}

}  // namespace fleetpulse::throughput
