#include "models/throughput/unit_model.h"

#include <algorithm>
#include <cmath>
#include <tuple>

#include "models/throughput/base_finder.h"
#include "models/throughput/terms.h"

namespace fleetpulse::throughput {
namespace {

using Base = UnitModel::Base;

/// The levels that say most about the queries. The cost of a look-up is cubic in their number.
std::vector<const Level*> most_relevant(const std::vector<Level>& levels,
                                        std::span<const Setup> queries) {
  constexpr std::size_t kMaxLevels = 40;
  std::vector<std::pair<std::tuple<bool, bool, Time>, const Level*>> ranked;
  for (const Level& level : levels) {
    const auto shares = [&](Key Setup::* key) {
      return std::ranges::find(queries, (*level.setup).*key, key) != queries.end();
    };
    ranked.push_back({{shares(&Setup::key), shares(&Setup::hardware), level.last_time}, &level});
  }
  std::ranges::sort(ranked, std::greater{});
  std::vector<const Level*> relevant(std::min(ranked.size(), kMaxLevels));
  for (std::size_t index = 0; index < relevant.size(); ++index) {
    relevant[index] = ranked[index].second;
  }
  return relevant;
}

/// What a workload's history shows beyond the shared model.
struct Evidence {
  std::vector<const Level*> levels;
  std::vector<learning::Observation> observations;
  bool transfers = false;  ///< Whether some of it is from hardware that others can be compared to.
};

/// Levels that rest on a run or two and lie absurdly far from the rest are measurement errors.
/// A model that knows the workload's type has a vote too, which outweighs one run.
Evidence gather_evidence(const UnitModel& model, std::span<const Level* const> levels,
                         std::span<Base> bases, bool knows_type) {
  constexpr int kRunsBeyondDoubt = 3;
  std::vector<double> votes(knows_type ? 3 : 0);
  for (std::size_t index = 0; index < levels.size(); ++index) {
    votes.insert(votes.end(), 2 * static_cast<std::size_t>(levels[index]->runs),
                 levels[index]->log_rate - bases[index].log_rate);
  }
  std::ranges::sort(votes);
  Evidence evidence;
  for (std::size_t index = 0; index < levels.size(); ++index) {
    const Level& level = *levels[index];
    const bool comparable =
        bases[index].point.has_specs || model.coefficients.contains(hardware_term(*level.setup));
    const double gap = level.log_rate - bases[index].log_rate;
    const double absurd = std::log(knows_type && comparable ? 8 : 30);
    if (level.runs >= kRunsBeyondDoubt || std::abs(gap - votes[(votes.size() - 1) / 2]) < absurd) {
      evidence.levels.push_back(&level);
      evidence.observations.push_back({std::move(bases[index].unresolved), gap, level.variance});
      evidence.transfers = evidence.transfers || comparable;
    }
  }
  return evidence;
}

/// Fills in the situation and the counts of runs.
std::optional<Estimate> situate(const UnitModel& model, const Setup& query, const Point& point,
                                const Evidence& evidence) {
  Estimate estimate;
  bool repeats = false;
  for (const Level* level : evidence.levels) {
    (level->setup->hardware == query.hardware ? estimate.runs_here : estimate.runs_elsewhere) +=
        level->runs;
    repeats = repeats || level->setup->key == query.key;
  }
  if (estimate.runs_here > 0) {
    estimate.situation = repeats ? Situation::kRepeat : Situation::kReconfigured;
    return estimate;
  }
  const bool knows_type = model.coefficients.contains(model_term(query));
  const bool knows_hardware = model.coefficients.contains(hardware_term(query));
  const bool knows_size =
      point.roofline.absolute || (point.has_params && model.schema.compares_sizes);
  if (!(knows_hardware || point.has_specs) || !(evidence.transfers || knows_type || knows_size)) {
    return std::nullopt;
  }
  if (!knows_hardware) {
    estimate.situation = Situation::kNewHardware;
  } else if (evidence.transfers) {
    estimate.situation = Situation::kRanElsewhere;
  } else {
    estimate.situation = knows_type ? Situation::kNewWorkload : Situation::kNewModel;
  }
  return estimate;
}

/// Pooling helps most setups and can badly wrong a truly odd one, so it may move a setup only so
/// far from its own runs (Efron and Morris's limited translation).
double limit_pooling(double pooled_log_rate, const Setup& query, const Evidence& evidence) {
  constexpr double kMaxDeviations = 1.5;
  std::optional<double> move;
  for (const Level* level : evidence.levels) {
    if (level->setup->key == query.key) {
      const double reach = kMaxDeviations * std::sqrt(level->variance);
      const double gap = level->log_rate - pooled_log_rate;
      const double needed = gap - std::clamp(gap, -reach, reach);
      move = move && std::abs(*move) < std::abs(needed) ? move : needed;
    }
  }
  return pooled_log_rate + move.value_or(0);
}

}  // namespace

const UnitModel& UnitModel::untrained() {
  static const UnitModel model = [] {
    UnitModel priors{.schema = Schema::learn({})};
    priors.variances = prior_variances(priors.schema);
    return priors;
  }();
  return model;
}

std::vector<std::optional<Estimate>> UnitModel::estimate(std::span<const Setup> queries,
                                                         const Levels& history) const {
  if (queries.empty()) {
    return {};
  }
  const std::vector<const Level*> levels = most_relevant(history.levels, queries);
  BaseFinder finder{*this};
  std::vector<Base> bases;
  bases.reserve(queries.size() + levels.size());
  for (const Setup& query : queries) {
    bases.push_back(finder.base_of(query, queries.front()));
  }
  for (const Level* level : levels) {
    bases.push_back(finder.base_of(*level->setup, queries.front()));
  }
  if (trees.rounds() > 0) {
    const std::vector<float> corrections = trees.predict(tree_inputs(bases));
    for (std::size_t index = 0; index < bases.size(); ++index) {
      bases[index].log_rate += corrections[index];
    }
  }

  const Evidence evidence = gather_evidence(*this, levels, std::span{bases}.subspan(queries.size()),
                                            coefficients.contains(model_term(queries.front())));
  std::vector<learning::Terms> unresolved(queries.size());
  for (std::size_t index = 0; index < queries.size(); ++index) {
    unresolved[index] = std::move(bases[index].unresolved);
  }
  const std::vector<learning::Normal> own =
      learning::condition(evidence.observations, unresolved, variances);

  std::vector<std::optional<Estimate>> estimates(queries.size());
  for (std::size_t index = 0; index < queries.size(); ++index) {
    std::optional<Estimate>& estimate = estimates[index];
    estimate = situate(*this, queries[index], bases[index].point, evidence);
    if (estimate) {
      // A repeat shares the base's error with its own history, which has corrected for it. What
      // remains is noise, which is not taken to be slight until it has been measured.
      const double unmeasured_noise = saw_repeats ? 0 : kAssumedRunVariance;
      const double beyond_own =
          estimate->situation == Situation::kRepeat ? unmeasured_noise : bases[index].variance;
      estimate->log_rate =
          limit_pooling(bases[index].log_rate + own[index].mean, queries[index], evidence);
      estimate->deviation = std::sqrt(beyond_own + own[index].variance + history.run_variance);
      estimate->half_width = calibration[estimate->situation].width * estimate->deviation;
    }
  }
  return estimates;
}

learning::Table tree_inputs(std::span<const Base> bases) {
  constexpr Key kExactInFloat = 1 << 20;
  learning::Table table;
  for (const Base& base : bases) {
    const auto add = [&](auto value) { table.values.push_back(static_cast<float>(value)); };
    add(base.log_rate - base.point.roofline.log_rate);
    std::ranges::for_each(base.point.specs, add);
    std::ranges::for_each(base.point.numbers, add, &Point::Number::value);
    std::ranges::for_each(base.point.labels, add, [](Key label) { return label % kExactInFloat; });
  }
  table.width = bases.empty() ? 0 : table.values.size() / bases.size();
  return table;
}

}  // namespace fleetpulse::throughput
