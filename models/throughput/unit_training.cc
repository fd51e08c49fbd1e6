#include "models/throughput/unit_training.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <set>
#include <tuple>

#include "base/statistics.h"
#include "models/learning/cancellation.h"
#include "models/learning/cross_validation.h"
#include "models/throughput/linear_predictor.h"
#include "models/throughput/training_set.h"

namespace fleetpulse::throughput {
namespace {

using learning::combine;

constexpr double kMaxSetups = 12'000;
constexpr std::size_t kFolds = 8;
/// Cross-validation stops once it has scored this many setups, which for a large set is one fold.
constexpr std::size_t kEnoughScored = 500;

void measure_noise(const WorkloadRuns& workloads, UnitModel& model) {
  constexpr std::size_t kMinRepeats = 8;
  std::vector<double> gaps;
  for (const auto& [workload, runs] : workloads) {
    std::ranges::copy(repeat_gaps(runs), std::back_inserter(gaps));
  }
  // Without repeats, noise cannot be separated from per-setup effects, so those terms absorb it.
  model.saw_repeats = gaps.size() >= kMinRepeats;
  model.run_variance = run_variance_from(model.saw_repeats ? std::move(gaps) : std::vector{0.0});
}

/// The newest setups of every model type, so that `limit` cuts the busiest types and spares rare
/// ones.
std::vector<SmoothedRate> choose_rates(const WorkloadRuns& workloads, double run_variance,
                                       std::size_t limit) {
  std::vector<SmoothedRate> rates;
  for (const auto& [workload, runs] : workloads) {
    std::ranges::move(smooth_rates(runs, run_variance).rates, std::back_inserter(rates));
  }
  std::ranges::sort(rates, std::greater{}, [](const SmoothedRate& rate) {
    return std::tuple{rate.last_time, rate.setup->key, rate.log_rate};
  });
  absl::flat_hash_map<Key, std::size_t> newer_of_type;
  std::vector<std::pair<std::size_t, std::size_t>> order;
  for (std::size_t index = 0; index < rates.size(); ++index) {
    // Jobs that name no type count as one, or a flood of them would push out all the rest.
    const std::string& type = rates[index].setup->descriptors.model;
    order.emplace_back(newer_of_type[learning::key_of(type)]++, index);
  }
  std::ranges::sort(order);
  order.resize(std::min(order.size(), limit));
  std::vector<SmoothedRate> chosen(order.size());
  std::ranges::transform(order, chosen.begin(), [&](auto rank) { return rates[rank.second]; });
  std::ranges::sort(chosen, {}, [](const SmoothedRate& rate) {
    return std::tuple{rate.setup->model, rate.setup->workload, rate.setup->key, rate.log_rate};
  });
  return chosen;
}

/// Setups with the same key are held out together. Each grouping tests a different `Situation`.
using Grouping = Key (*)(const Setup&);
constexpr Grouping kByWorkload = [](const Setup& setup) { return setup.workload; };
constexpr auto kGroupings = std::to_array<Grouping>({
    [](const Setup& setup) { return setup.key; },
    [](const Setup& setup) { return combine(setup.workload, setup.hardware); },
    kByWorkload,
    [](const Setup& setup) { return setup.model; },
    [](const Setup& setup) { return setup.hardware; },
});

/// Calls `score(held_out)` for each fold of a cross-validation by `grouping`.
template <class Score>
void for_each_fold(const std::vector<SmoothedRate>& rates, Grouping grouping, Score score) {
  std::vector<Key> groups(rates.size());
  std::ranges::transform(rates, groups.begin(),
                         [&](const SmoothedRate& rate) { return grouping(*rate.setup); });
  learning::for_each_fold(groups, kFolds, kEnoughScored, score);
}

/// The number of trees that predicts held-out workloads best. On sparse history that is none.
int choose_rounds(const TrainingSet& set, UnitModel model) {
  constexpr std::array kRounds{0, 10, 30, 100};
  constexpr double kLeastGain = 0.01;
  std::array<double, kRounds.size()> errors{};
  for_each_fold(set.rates(), kByWorkload, [&](const std::vector<bool>& held_out) {
    set.fit_base(model, held_out);
    set.fit_trees(model, held_out, kRounds.back());
    LinearPredictor linear{model};
    std::vector<UnitModel::Base> bases;
    std::vector<double> residuals;
    for (std::size_t index = 0; index < held_out.size(); ++index) {
      if (const SmoothedRate& rate = set.rates()[index]; held_out[index]) {
        bases.push_back(linear.base_of(*rate.setup, *rate.setup));
        residuals.push_back(rate.log_rate - bases.back().log_rate);
      }
    }
    for (std::size_t choice = 0; choice < kRounds.size(); ++choice) {
      const std::vector<float> trees = model.trees.predict(tree_inputs(bases), kRounds[choice]);
      for (std::size_t row = 0; row < trees.size(); ++row) {
        errors[choice] += std::min(1.0, std::abs(residuals[row] - trees[row]));
      }
    }
  });
  std::size_t best = 0;
  for (std::size_t choice = 1; choice < kRounds.size(); ++choice) {
    best = errors[choice] < errors[best] * (1 - kLeastGain) ? choice : best;
  }
  return kRounds[best];
}

/// Errors on held-out setups, by situation.
class HeldOutErrors {
 public:
  void add(const Setup& setup, const std::optional<Estimate>& estimate, double log_rate) {
    if (estimate) {
      const double error = estimate->log_rate - log_rate;
      standard_[estimate->situation].push_back(std::abs(error) / estimate->deviation);
      relative_[estimate->situation].push_back(std::abs(std::expm1(error)));
      cases_[estimate->situation].insert(case_of(setup, estimate->situation));
    }
  }

  /// Conformal widths, which stay near the normal distribution's while errors are few, and widen as
  /// Student's t does while independent cases are.
  EnumMap<Situation, Calibration> calibration() const {
    constexpr double kPriorWeight = 10;
    constexpr double kLeastWidth = 0.3;
    constexpr double kWideningByOneCase = 0.8;
    EnumMap<Situation, Calibration> result;
    for (const Situation situation : all_values<Situation>()) {
      Calibration& each = result[situation];
      if (const std::size_t count = standard_[situation].size(); count > 0) {
        const double width =
            shrink(conformal_bound(standard_[situation]), count, kNormalWidth, kPriorWeight);
        each = {std::max(width, kLeastWidth), count, median(relative_[situation])};
      }
      const auto cases = static_cast<double>(cases_[situation].size());
      // Without repeats a noise is assumed instead. New hardware needs no widening: its priors are
      // broad, and holding out one of a few types overstates the errors.
      if (situation != Situation::kNewHardware && (situation != Situation::kRepeat || cases > 0)) {
        each.width *= 1 + kWideningByOneCase / std::max(cases, 1.0);
      }
    }
    return result;
  }

 private:
  /// Setups of one case err together: all that is new about them is the same.
  static Key case_of(const Setup& setup, Situation situation) {
    switch (situation) {
      case Situation::kNewModel:
        return setup.model;
      case Situation::kNewWorkload:
        return setup.workload;
      case Situation::kRanElsewhere:
        return combine(setup.workload, setup.hardware);
      default:
        return setup.key;
    }
  }

  EnumMap<Situation, std::vector<double>> standard_;
  EnumMap<Situation, std::vector<double>> relative_;
  EnumMap<Situation, std::set<Key>> cases_;
};

/// Drops the profiles of model types that are wholly held out, which a new type would not have.
void forget_held_out_types(const std::vector<SmoothedRate>& rates,
                           const std::vector<bool>& held_out, Schema& schema) {
  std::set<Key> kept;
  for (std::size_t index = 0; index < rates.size(); ++index) {
    if (!held_out[index]) {
      kept.insert(rates[index].setup->model);
    }
  }
  std::erase_if(schema.profiles, [&](const auto& type) { return !kept.contains(type.first); });
}

/// Predicts each held-out setup, with the rest of its workload as history.
void score_fold(const std::vector<SmoothedRate>& rates, const std::vector<bool>& held_out,
                const UnitModel& model, HeldOutErrors& scores, const std::stop_token& stop) {
  for (std::size_t next = 0; next < rates.size();) {
    learning::throw_if_stopped(stop);
    const Key workload = rates[next].setup->workload;
    SmoothedRates history{.run_variance = model.run_variance};
    std::vector<Setup> queries;
    std::vector<double> outcomes;
    for (; next < rates.size() && rates[next].setup->workload == workload; ++next) {
      if (held_out[next]) {
        queries.push_back(*rates[next].setup);
        outcomes.push_back(rates[next].last_log_rate);
      } else {
        history.rates.push_back(rates[next]);
      }
    }
    auto estimates = model.estimate(queries, history);
    // A request for a new type is its own centre, so each such setup must be asked for alone.
    for (std::size_t index = 1; index < queries.size() && history.rates.empty(); ++index) {
      if (model.schema.profile_of(queries[index].model) == nullptr) {
        estimates[index] = model.estimate({&queries[index], 1}, history)[0];
      }
    }
    for (std::size_t index = 0; index < estimates.size(); ++index) {
      if (estimates[index] && estimates[index]->situation != Situation::kRepeat) {
        scores.add(queries[index], estimates[index], outcomes[index]);
      }
    }
  }
}

/// Predicts workloads' latest runs from the runs before them.
void score_repeats(const WorkloadRuns& workloads, const UnitModel& model, HeldOutErrors& scores,
                   const std::stop_token& stop) {
  std::size_t scored = 0;
  for (auto each = workloads.begin(); each != workloads.end() && scored < kEnoughScored; ++each) {
    learning::throw_if_stopped(stop);
    const std::span<const Run> runs{each->second};
    const auto earlier = runs.last(std::min(runs.size(), History::kMaxRunsPerWorkload));
    const auto estimate =
        model.estimate({runs.back().setup.get(), 1},
                       smooth_rates(earlier.first(earlier.size() - 1), model.run_variance))[0];
    if (estimate && estimate->situation == Situation::kRepeat) {
      scores.add(*runs.back().setup, estimate, runs.back().log_rate);
      ++scored;
    }
  }
}

}  // namespace

UnitModel train_unit(const WorkloadRuns& workloads, double share, Intervals intervals,
                     const std::stop_token& stop) {
  UnitModel model;
  measure_noise(workloads, model);
  const auto limit = std::max(learning::kBlockSize, static_cast<std::size_t>(kMaxSetups * share));
  const TrainingSet set{choose_rates(workloads, model.run_variance, limit), model, stop};
  const int rounds = choose_rounds(set, model);
  const auto fit = [&](const std::vector<bool>& held_out) {
    set.fit_base(model, held_out);
    set.fit_trees(model, held_out, rounds);
  };
  const std::vector<bool> nothing(set.rates().size());
  if (intervals == Intervals::kUncalibrated) {
    fit(nothing);
    return model;
  }

  HeldOutErrors scores;
  const Schema whole = model.schema;
  for (const Grouping grouping : kGroupings) {
    for_each_fold(set.rates(), grouping, [&](const std::vector<bool>& held_out) {
      fit(held_out);
      forget_held_out_types(set.rates(), held_out, model.schema);
      score_fold(set.rates(), held_out, model, scores, stop);
      model.schema = whole;
    });
  }
  fit(nothing);
  score_repeats(workloads, model, scores, stop);
  model.calibration = scores.calibration();
  model.importance = set.importance(model);
  return model;
}

}  // namespace fleetpulse::throughput
