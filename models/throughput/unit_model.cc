#include "models/throughput/unit_model.h"

#include <algorithm>
#include <cmath>
#include <tuple>

#include "base/statistics.h"
#include "models/throughput/linear_predictor.h"
#include "models/throughput/terms.h"

namespace fleetpulse::throughput {
namespace {

using Base = UnitModel::Base;

/// The rates that say most about the queries. The cost of a look-up is cubic in their number.
std::vector<const SmoothedRate*> most_relevant(const std::vector<SmoothedRate>& rates,
                                               std::span<const Setup> queries) {
  constexpr std::size_t kMaxRates = 40;
  std::vector<std::pair<std::tuple<bool, bool, Time>, const SmoothedRate*>> ranked;
  for (const SmoothedRate& rate : rates) {
    const auto shares = [&](Key Setup::* key) {
      return std::ranges::find(queries, (*rate.setup).*key, key) != queries.end();
    };
    ranked.push_back({{shares(&Setup::key), shares(&Setup::hardware), rate.last_time}, &rate});
  }
  std::ranges::sort(ranked, std::greater{});
  std::vector<const SmoothedRate*> relevant(std::min(ranked.size(), kMaxRates));
  for (std::size_t index = 0; index < relevant.size(); ++index) {
    relevant[index] = ranked[index].second;
  }
  return relevant;
}

/// The residuals of a workload's own rates under the shared model.
struct OwnHistory {
  std::vector<const SmoothedRate*> rates;
  std::vector<learning::Observation> observations;
  bool transfers = false;  ///< Whether some are from hardware that can be compared with others.
};

/// Leaves out, as measurement errors, rates that rest on a run or two and lie far from the weighted
/// median of the residuals. If the model knows the workload's type, a residual of 0 enters that
/// median with the weight of one and a half runs.
OwnHistory own_history_of(const UnitModel& model, std::span<const SmoothedRate* const> rates,
                          std::span<const Base> bases, bool knows_type) {
  constexpr int kRunsToTrust = 3;
  std::vector<double> residuals(knows_type ? 3 : 0);
  for (std::size_t index = 0; index < rates.size(); ++index) {
    residuals.insert(residuals.end(), 2 * static_cast<std::size_t>(rates[index]->runs),
                     rates[index]->log_rate - bases[index].log_rate);
  }
  std::ranges::sort(residuals);
  OwnHistory own_history;
  for (std::size_t index = 0; index < rates.size(); ++index) {
    const SmoothedRate& rate = *rates[index];
    const bool comparable =
        bases[index].point.has_specs || model.coefficients.contains(hardware_term(*rate.setup));
    const double gap = rate.log_rate - bases[index].log_rate;
    const double max_gap = std::log(knows_type && comparable ? 8 : 30);
    if (rate.runs >= kRunsToTrust ||
        std::abs(gap - residuals[(residuals.size() - 1) / 2]) < max_gap) {
      own_history.rates.push_back(&rate);
      own_history.observations.push_back({flatten(bases[index].unresolved()), gap, rate.variance});
      own_history.transfers = own_history.transfers || comparable;
    }
  }
  return own_history;
}

/// An estimate with only its situation and counts of runs; nothing if there is nothing to go on.
std::optional<Estimate> classify(const UnitModel& model, const Setup& query, const Point& point,
                                 const OwnHistory& own_history) {
  Estimate estimate;
  bool repeats = false;
  for (const SmoothedRate* rate : own_history.rates) {
    (rate->setup->hardware == query.hardware ? estimate.runs_here : estimate.runs_elsewhere) +=
        rate->runs;
    repeats = repeats || rate->setup->key == query.key;
  }
  if (estimate.runs_here > 0) {
    estimate.situation = repeats ? Situation::kRepeat : Situation::kReconfigured;
    return estimate;
  }
  const bool knows_type = model.coefficients.contains(model_term(query));
  const bool knows_hardware = model.coefficients.contains(hardware_term(query));
  const bool knows_size =
      point.roofline.absolute || (point.has_params && model.schema.compares_sizes);
  if (!(knows_hardware || point.has_specs) ||
      !(own_history.transfers || knows_type || knows_size)) {
    return std::nullopt;
  }
  if (!knows_hardware) {
    estimate.situation = Situation::kNewHardware;
  } else if (own_history.transfers) {
    estimate.situation = Situation::kRanElsewhere;
  } else {
    estimate.situation = knows_type ? Situation::kNewWorkload : Situation::kNewModel;
  }
  return estimate;
}

/// Pooling helps most setups but can be far off for an unusual one, so it may move a setup only a
/// limited distance from its own runs (Efron and Morris's limited translation).
double limit_pooling(double pooled_log_rate, const Setup& query, const OwnHistory& own_history) {
  constexpr double kMaxDeviations = 1.5;
  std::optional<double> move;
  for (const SmoothedRate* rate : own_history.rates) {
    if (rate->setup->key == query.key) {
      const double reach = kMaxDeviations * std::sqrt(rate->variance);
      const double gap = rate->log_rate - pooled_log_rate;
      const double needed = gap - std::clamp(gap, -reach, reach);
      move = move && std::abs(*move) < std::abs(needed) ? move : needed;
    }
  }
  return pooled_log_rate + move.value_or(0);
}

}  // namespace

double conformal_bound(std::vector<double> errors, double coverage) {
  const auto count = static_cast<double>(errors.size());
  // The next error is equally likely to fall in each of the gaps that these leave.
  const double rank = std::clamp(coverage * (count + 1), 1.0, count);
  return quantile(std::move(errors), (rank - 1) / std::max(1.0, count - 1));
}

const UnitModel& UnitModel::untrained() {
  static const UnitModel model = [] {
    UnitModel priors{.schema = Schema::learn({})};
    priors.variances = prior_variances(priors.schema);
    return priors;
  }();
  return model;
}

std::vector<std::optional<Estimate>> UnitModel::estimate(std::span<const Setup> queries,
                                                         const SmoothedRates& history) const {
  if (queries.empty()) {
    return {};
  }
  const std::vector<const SmoothedRate*> rates = most_relevant(history.rates, queries);
  LinearPredictor linear{*this};
  std::vector<Base> bases;
  bases.reserve(queries.size() + rates.size());
  for (const Setup& query : queries) {
    bases.push_back(linear.base_of(query, queries.front()));
  }
  for (const SmoothedRate* rate : rates) {
    bases.push_back(linear.base_of(*rate->setup, queries.front()));
  }
  if (trees.rounds() > 0) {
    const std::vector<float> corrections = trees.predict(tree_inputs(bases));
    for (std::size_t index = 0; index < bases.size(); ++index) {
      bases[index].log_rate += corrections[index];
    }
  }

  const OwnHistory own_history =
      own_history_of(*this, rates, std::span{bases}.subspan(queries.size()),
                     coefficients.contains(model_term(queries.front())));
  std::vector<learning::Query> unresolved(queries.size());
  for (std::size_t index = 0; index < queries.size(); ++index) {
    unresolved[index] = bases[index].unresolved();
  }
  const std::vector<learning::Normal> own =
      learning::condition(own_history.observations, unresolved, variances);

  std::vector<std::optional<Estimate>> estimates(queries.size());
  for (std::size_t index = 0; index < queries.size(); ++index) {
    std::optional<Estimate>& estimate = estimates[index];
    estimate = classify(*this, queries[index], bases[index].point, own_history);
    if (estimate) {
      // For a repeat, the setup's own runs have already corrected the base's error. What remains is
      // noise between runs, for which a default is added until it has been measured.
      const double unmeasured_noise = saw_repeats ? 0 : kAssumedRunVariance;
      const double beyond_own =
          estimate->situation == Situation::kRepeat ? unmeasured_noise : bases[index].variance;
      estimate->log_rate =
          limit_pooling(bases[index].log_rate + own[index].mean, queries[index], own_history);
      estimate->deviation = std::sqrt(beyond_own + own[index].variance + history.run_variance);
      estimate->half_width = calibration[estimate->situation].width * estimate->deviation;
    }
  }
  return estimates;
}

learning::Table tree_inputs(std::span<const Base> bases) {
  constexpr Key kExactInFloat = 1 << 20;
  learning::Table table;
  if (!bases.empty()) {
    const Point& any = bases.front().point;
    table.width = 1 + any.specs.size() + any.numbers.size() + any.labels.size();
    table.values.reserve(table.width * bases.size());
  }
  for (const Base& base : bases) {
    const auto add = [&](auto value) { table.values.push_back(static_cast<float>(value)); };
    add(base.log_rate - base.point.roofline.log_rate);
    std::ranges::for_each(base.point.specs, add);
    std::ranges::for_each(base.point.numbers, add, &Point::Number::value);
    std::ranges::for_each(base.point.labels, add, [](Key label) { return label % kExactInFloat; });
  }
  return table;
}

}  // namespace fleetpulse::throughput
