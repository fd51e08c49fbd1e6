#include "models/throughput/backtest.h"

#include <algorithm>
#include <set>
#include <tuple>
#include <vector>

#include "models/throughput/learner.h"
#include "models/throughput/regret.h"

namespace fleetpulse::throughput {
namespace {

template <class When>
std::vector<const Sample*> in_order_of(std::span<const Sample> attempts, When when) {
  std::vector<const Sample*> ordered(attempts.size());
  std::ranges::transform(attempts, ordered.begin(), [](const Sample& each) { return &each; });
  std::ranges::sort(ordered, [&](const Sample* left, const Sample* right) {
    const auto place = [&](const Sample& each) {
      return std::tuple<Time, const std::string&, const std::string&, Time, Duration>{
          std::invoke(when, each), each.cluster, each.job, each.time, each.ran};
    };
    return place(*left) < place(*right);
  });
  return ordered;
}

/// What the predictor knew at one moment of the replay. That moment only moves forward.
class ReplayState {
 public:
  ReplayState(std::span<const Sample> attempts, const HardwareCatalog& catalog, Intervals intervals)
      : catalog_(catalog),
        by_end_(in_order_of(attempts, &Sample::time)),
        learner_(catalog, intervals) {}

  void advance_to(Time now) {
    for (; ended_ < by_end_.size() && by_end_[ended_]->time < now; ++ended_) {
      learner_.add(*by_end_[ended_]);
      if (const auto miss = pending_.extract(by_end_[ended_])) {
        misses_.add(miss.mapped());
      }
    }
    learner_.train_if_due();
  }

  const Model& model() const { return learner_.model(); }

  /// Predicts an attempt that is submitted now. Its error scales the intervals once it has ended.
  Evaluation predict(const Sample& attempt) {
    Evaluation evaluation = evaluate(attempt, model(), learner_.runs_of(workload_key(attempt)),
                                     catalog_, misses_.scales());
    if (evaluation.miss) {
      pending_.emplace(&attempt, *evaluation.miss);
    }
    return evaluation;
  }

 private:
  const HardwareCatalog& catalog_;
  std::vector<const Sample*> by_end_;
  std::size_t ended_ = 0;
  Learner learner_;
  absl::flat_hash_map<const Sample*, Miss> pending_;
  RecentMisses misses_;
};

/// Calls `visit(attempt, past)` at each submission.
template <class Visit>
void for_each_submission(std::span<const Sample> attempts, const HardwareCatalog& catalog,
                         Intervals intervals, Visit visit) {
  ReplayState past{attempts, catalog, intervals};
  for (const Sample* attempt : in_order_of(attempts, &Sample::submitted)) {
    past.advance_to(attempt->submitted());
    visit(*attempt, past);
  }
}

/// The median error after `ablate` has removed some of each attempt's descriptors. At least one
/// attempt must have a rate.
template <class Ablate>
double error_if(std::span<const Sample> attempts, const HardwareCatalog& catalog, Ablate ablate) {
  std::vector<Sample> measured;
  std::ranges::copy_if(attempts, std::back_inserter(measured), is_usable);
  std::ranges::for_each(measured, ablate, &Sample::descriptors);
  std::vector<Outcome> outcomes;
  for_each_submission(measured, catalog, Intervals::kUncalibrated,
                      [&](const Sample& attempt, ReplayState& past) {
                        outcomes.push_back(past.predict(attempt).outcome);
                      });
  return *summarize(outcomes).median_error;
}

void drop_configuration(Descriptors& job) {
  job = {.hardware = job.hardware,
         .gpus = job.gpus,
         .workload = job.workload,
         .model = job.model,
         .unit = job.unit};
}

std::set<std::string> head_types(std::span<const Sample> attempts) {
  constexpr double kHeadShare = 0.8;
  std::map<std::string, std::int64_t> counts;
  for (const Sample& attempt : attempts) {
    ++counts[attempt.descriptors.model];
  }
  std::vector<std::pair<std::string, std::int64_t>> ranked(counts.begin(), counts.end());
  std::ranges::sort(ranked, {},
                    [](const auto& type) { return std::pair{-type.second, type.first}; });
  std::set<std::string> head;
  double wanted = kHeadShare * static_cast<double>(attempts.size());
  for (auto type = ranked.begin(); type != ranked.end() && wanted > 0; ++type) {
    head.insert(type->first);
    wanted -= static_cast<double>(type->second);
  }
  return head;
}

using Groups = std::map<std::string, std::vector<Outcome>>;

Backtest::Scorecards summarize_each(const Groups& groups) {
  Backtest::Scorecards cards;
  for (const auto& [name, outcomes] : groups) {
    cards[name] = summarize(outcomes);
  }
  return cards;
}

}  // namespace

void replay(std::span<const Sample> attempts, const HardwareCatalog& catalog,
            const std::function<void(const Sample&, const Evaluation&)>& visit) {
  for_each_submission(
      attempts, catalog, Intervals::kCalibrated,
      [&](const Sample& attempt, ReplayState& past) { visit(attempt, past.predict(attempt)); });
}

Backtest backtest(std::span<const Sample> attempts, const HardwareCatalog& catalog) {
  const MeasuredRates measured_rates{attempts, catalog};
  const std::set<std::string> head = head_types(attempts);
  std::vector<Outcome> overall;
  std::vector<Outcome> without_history;
  Groups by_hardware;
  Groups by_basis;
  Groups by_popularity;
  for_each_submission(
      attempts, catalog, Intervals::kCalibrated, [&](const Sample& attempt, ReplayState& past) {
        const Evaluation evaluation = past.predict(attempt);
        Outcome outcome = evaluation.outcome;
        outcome.regret =
            measured_rates.regret(attempt, evaluation.advice, past.model().lookup_table);
        by_basis[std::string{name_of(evaluation.as_it_ran().basis)}].push_back(outcome);
        overall.push_back(outcome);
        by_hardware[catalog.canonical(attempt.descriptors.hardware)].push_back(outcome);
        by_popularity[head.contains(attempt.descriptors.model) ? "head" : "tail"].push_back(
            outcome);
        if (outcome.measured) {
          without_history.push_back(evaluate(attempt, past.model(), {}, catalog).outcome);
        }
      });

  Backtest result{summarize(overall), summarize_each(by_hardware), summarize_each(by_basis),
                  summarize_each(by_popularity)};
  if (!without_history.empty()) {
    // Renaming the hardware hides its specifications, since no catalogue has the new name.
    const auto drop_specifications = [&](Descriptors& job) {
      job.hardware = "unspecified " + catalog.canonical(job.hardware);
    };
    result.ablations = {
        {"without_history", *summarize(without_history).median_error},
        {"without_configuration", error_if(attempts, catalog, drop_configuration)},
        {"without_specifications", error_if(attempts, catalog, drop_specifications)},
    };
  }
  return result;
}

}  // namespace fleetpulse::throughput
