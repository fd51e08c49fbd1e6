#include "models/inference/batching.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>
#include <vector>

#include "base/statistics.h"
#include "models/learning/cancellation.h"

namespace fleetpulse::inference {
namespace {

constexpr std::size_t kBatchingScopes = 3;

/// Widest first.
std::array<Key, kBatchingScopes> batching_scopes_of(const Deployment& deployment) {
  return {0, learning::combine(1, deployment.stack),
          learning::combine(deployment.model, deployment.stack)};
}

/// A sample of one deployment's measurements of one timing.
struct Series {
  Timing timing{};
  std::vector<const Measurement*> members;

  const Deployment& deployment() const { return *members.front()->deployment; }

  Cost cost(const Measurement& measured, const Batching& batching) const {
    Machine machine = measured.deployment->machine;
    machine.batching = batching;
    return cost_of(timing, machine, measured.load);
  }
};

std::vector<Series> series_of(const EnumMap<Timing, std::vector<Measurement>>& measurements) {
  constexpr std::size_t kMaxMeasurements = 6000;
  constexpr std::size_t kLeastPerSeries = 8;
  std::map<std::pair<Key, Timing>, std::vector<const Measurement*>> grouped;
  for (const Timing timing : all_values<Timing>()) {
    for (const Measurement& measured : measurements[timing]) {
      grouped[{measured.deployment->key, timing}].push_back(&measured);
    }
  }
  std::vector<Series> all;
  for (auto& [key, own] : grouped) {
    std::ranges::stable_sort(own, {},
                             [](const Measurement* each) { return each->load.batch_size; });
    const std::size_t count =
        std::min(own.size(), std::max(kLeastPerSeries, kMaxMeasurements / grouped.size()));
    Series& series = all.emplace_back(Series{key.second});
    for (std::size_t index = 0; index < count; ++index) {
      series.members.push_back(own[(2 * index + 1) * own.size() / (2 * count)]);
    }
  }
  return all;
}

EnumMap<Timing, Markups> markups_under(const BatchingByScope& scopes, std::span<const Series> all) {
  EnumMap<Timing, std::vector<Cost>> costs;
  EnumMap<Timing, std::vector<double>> actual_s;
  for (const Series& series : all) {
    const Batching batching = batching_of(series.deployment(), scopes);
    for (const Measurement* measured : series.members) {
      costs[series.timing].push_back(series.cost(*measured, batching));
      actual_s[series.timing].push_back(measured->seconds);
    }
  }
  EnumMap<Timing, Markups> markups;
  for (const Timing timing : all_values<Timing>()) {
    markups[timing] = fit_markups(costs[timing], actual_s[timing]);
  }
  return markups;
}

/// Static or continuous, among requests of one length or of the mean lengths of `own`.
std::vector<Batching> styles_of(std::span<const Series* const> own, const Batching& limits) {
  double prompt_tokens = 0;
  double output_tokens = 0;
  double count = 0;
  for (const Series* series : own) {
    for (const Measurement* measured : series->members) {
      prompt_tokens += measured->load.prompt_tokens;
      output_tokens += measured->load.output_tokens;
      ++count;
    }
  }
  std::vector<Batching> styles;
  for (const bool is_continuous : {false, true}) {
    for (const double scale : {0.0, 1 / count}) {
      styles.push_back({is_continuous, limits.max_sequences, limits.cache_markup,
                        limits.is_cache_bounded, scale * prompt_tokens, scale * output_tokens});
    }
  }
  return styles;
}

/// `batching` with one limit changed. The loosest come first, so that they win ties.
std::vector<Batching> limits_near(const Batching& batching) {
  constexpr int kSteps = 18;  // Of half a doubling each.
  std::vector<Batching> candidates(2, batching);
  candidates[0].cache_markup = 1;
  candidates[0].is_cache_bounded = false;
  candidates[1].max_sequences = Batching::kUnlimited;
  for (int step = 0; step <= kSteps; ++step) {
    const double tightness = std::exp2(step / 2.0);
    candidates.emplace_back(batching).cache_markup = tightness / 8;
    candidates.back().is_cache_bounded = true;
    candidates.emplace_back(batching).max_sequences = 1024 / tightness;
  }
  return candidates;
}

/// The search for one scope's batching, one setting at a time.
class BatchingSearch {
 public:
  BatchingSearch(std::span<const Series* const> own, const EnumMap<Timing, Markups>& markups,
                 const Batching& start)
      : own_(own), markups_(markups), best_(start), misfit_(misfit_of(start)) {}

  const Batching& best() const { return best_; }
  double misfit() const { return misfit_; }

  void try_styles() { improve(styles_of(own_, best_)); }

  /// Either limit can pass for the other, so the two compete before the second is added.
  void try_limits() {
    for (int pass = 0; pass < 2; ++pass) {
      if (!improve(limits_near(best_))) {
        return;
      }
    }
  }

 private:
  /// The sum of absolute log errors. Each series may be off by a factor, which the regression
  /// mends.
  double misfit_of(const Batching& batching) const {
    double sum = 0;
    std::vector<double> errors;
    for (const Series* series : own_) {
      errors.clear();
      for (const Measurement* measured : series->members) {
        const Cost guess = marked_up(series->cost(*measured, batching), markups_[series->timing]);
        errors.push_back(std::log(measured->seconds / guess.total()));
      }
      const double usual = median_in_place(errors);
      for (const double error : errors) {
        sum += std::abs(error - usual);
      }
    }
    return sum;
  }

  /// Takes the best of `candidates`, if its gain is more than noise could give.
  bool improve(const std::vector<Batching>& candidates) {
    constexpr double kLeastGainShare = 0.1;
    constexpr double kLeastGain = 0.5;
    double to_beat = misfit_ * (1 - kLeastGainShare) - kLeastGain;
    const double before = misfit_;
    for (const Batching& candidate : candidates) {
      if (const double misfit = misfit_of(candidate); misfit < to_beat) {
        best_ = candidate;
        to_beat = misfit_ = misfit;
      }
    }
    return misfit_ < before;
  }

  std::span<const Series* const> own_;
  EnumMap<Timing, Markups> markups_;
  Batching best_;
  double misfit_;
};

/// Markups that were fitted under one style make up for its faults, so each style gets its own.
Batching fleet_batching(std::span<const Series> all, const std::stop_token& stop) {
  std::vector<const Series*> own;
  for (const Series& series : all) {
    own.push_back(&series);
  }
  constexpr double kFavourForSimpler = 0.97;
  Batching best;
  double to_beat = HUGE_VAL;
  for (const Batching& style : styles_of(own, {.is_cache_bounded = true})) {
    learning::throw_if_stopped(stop);
    BatchingSearch search{own, markups_under({{0, style}}, all), style};
    search.try_limits();
    const BatchingSearch refitted{own, markups_under({{0, search.best()}}, all), search.best()};
    if (refitted.misfit() < to_beat) {
      best = search.best();
      to_beat = refitted.misfit() * kFavourForSimpler;
    }
  }
  return best;
}

}  // namespace

Batching batching_of(const Deployment& deployment, const BatchingByScope& scopes) {
  Batching batching;
  for (const Key scope : batching_scopes_of(deployment)) {
    if (const auto found = scopes.find(scope); found != scopes.end()) {
      batching = found->second;
    }
  }
  return batching;
}

// Markups and batching each depend on the other, so they are fitted in turn.
BatchingByScope fit_batching(const EnumMap<Timing, std::vector<Measurement>>& measurements,
                             const std::stop_token& stop) {
  const std::vector<Series> all = series_of(measurements);
  if (all.empty()) {
    return {};
  }
  BatchingByScope scopes{{0, fleet_batching(all, stop)}};
  for (int round = 0; round < 2; ++round) {
    const EnumMap<Timing, Markups> markups = markups_under(scopes, all);
    scopes = {{0, scopes.at(0)}};
    for (std::size_t depth = 0; depth < kBatchingScopes; ++depth) {
      std::map<Key, std::vector<const Series*>> by_scope;
      for (const Series& series : all) {
        by_scope[batching_scopes_of(series.deployment())[depth]].push_back(&series);
      }
      for (const auto& [scope, own] : by_scope) {
        learning::throw_if_stopped(stop);
        const Batching wider = batching_of(own.front()->deployment(), scopes);
        BatchingSearch search{own, markups, wider};
        search.try_styles();
        search.try_limits();
        if (search.best() != wider) {
          scopes[scope] = search.best();
        }
      }
    }
  }
  return scopes;
}

}  // namespace fleetpulse::inference
