#include "models/throughput/smoothed_rates.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <numbers>
#include <utility>

#include "base/statistics.h"

namespace fleetpulse::throughput {
namespace {

constexpr double kWeightKeptPerRun = 0.7;
const double kPlausibleJump = std::log(3.0);
constexpr double kExtremeJump = std::numbers::ln10;

int runs_to_confirm(double jump) {
  if (std::abs(jump) <= kPlausibleJump) {
    return 2;
  }
  return std::abs(jump) <= kExtremeJump ? 3 : 6;
}

/// Successive outliers that missed their setups' rates by about the same amount.
struct OutlierStreak {
  int count = 0;
  double jump = 0;
  std::size_t first_run = 0;

  void extend(double gap, std::size_t run, double tolerance) {
    if (count == 0 || gap * jump < 0 || std::abs(gap - jump) > 2 * tolerance) {
      *this = {.first_run = run};
    }
    jump += (gap - jump) / ++count;
  }
};

struct SetupState {
  SmoothedRate rate;
  double weight = 0;
  std::size_t last_run = 0;
  OutlierStreak outliers;
  double presumed_jump = 0;  ///< Seen on other setups, and not yet on this one.

  double gain() const { return 1 / (weight * kWeightKeptPerRun + 1); }

  void accept(double log_rate) {
    rate.log_rate = std::lerp(rate.log_rate, log_rate, gain());
    rate.last_log_rate = log_rate;
    weight = 1 / gain();
    outliers = {};
    presumed_jump = 0;
  }

  void accept_outliers() {
    rate.log_rate += outliers.jump;
    rate.last_log_rate = rate.log_rate;
    weight = std::min(outliers.count, 3);
    outliers = {};
    presumed_jump = 0;
  }
};

class Smoother {
 public:
  explicit Smoother(double run_variance)
      : run_variance_(run_variance), tolerance_(std::max(0.1, 4 * std::sqrt(run_variance))) {}

  void add(const Run& run, std::size_t index) {
    const auto [found, is_new] = positions_.try_emplace(run.setup->key, states_.size());
    if (is_new) {
      states_.push_back({.rate = {.setup = run.setup}});
    }
    SetupState& state = states_[found->second];
    const double gap = run.log_rate - state.rate.log_rate;
    ++state.rate.runs;
    state.rate.last_time = run.time;
    state.last_run = index;
    if (is_new || (state.presumed_jump != 0 && std::abs(gap) <= kExtremeJump)) {
      state.weight = 0;
      state.accept(run.log_rate);
    } else if (std::abs(gap) <= tolerance_) {
      state.accept(run.log_rate);
      common_streak_ = {};
    } else {
      add_outlier(state, gap, index);
    }
  }

  std::vector<SmoothedRate> finish() const {
    std::vector<SmoothedRate> rates;
    for (const SetupState& state : states_) {
      SmoothedRate rate = state.rate;
      rate.variance = run_variance_ / state.weight + square(state.presumed_jump / 2);
      const double jump = state.outliers.count > 0 ? state.outliers.jump : 0;
      if (std::abs(jump) <= kPlausibleJump) {
        rate.log_rate += state.gain() * jump;
        rate.variance += state.gain() * (1 - state.gain()) * square(jump) / 4;
      } else if (rate.runs == 2) {
        rate.runs = 1;
        rates.push_back(rate);
        rate.last_log_rate = rate.log_rate += jump;
      }
      rates.push_back(rate);
    }
    return rates;
  }

 private:
  void add_outlier(SetupState& state, double gap, std::size_t index) {
    state.outliers.extend(gap, index, tolerance_);
    const int earlier_runs = state.rate.runs - state.outliers.count;
    // A rate that rests on one run may itself be the outlier, so misses of it count only once.
    if (earlier_runs > 1 || state.outliers.count == 1) {
      common_streak_.extend(gap, index, tolerance_);
    }
    if (common_streak_.count >= runs_to_confirm(common_streak_.jump)) {
      shift_all_setups();
    } else if (state.outliers.count >= std::min(runs_to_confirm(gap), earlier_runs + 1)) {
      state.accept_outliers();
      common_streak_ = {};
    }
  }

  void shift_all_setups() {
    for (SetupState& state : states_) {
      if (state.last_run < common_streak_.first_run) {
        state.rate.log_rate += common_streak_.jump;
        state.rate.last_log_rate += common_streak_.jump;
        state.presumed_jump = common_streak_.jump;
        state.outliers = {};
      } else if (state.outliers.count > 0) {
        state.accept_outliers();
      }
    }
    common_streak_ = {};
  }

  double run_variance_;
  double tolerance_;
  std::vector<SetupState> states_;
  absl::flat_hash_map<Key, std::size_t> positions_;
  OutlierStreak common_streak_;
};

}  // namespace

SmoothedRates smooth_rates(std::span<const Run> runs, double fleet_run_variance) {
  constexpr std::size_t kMinGaps = 6;
  SmoothedRates result{.run_variance = fleet_run_variance};
  if (const std::vector<double> gaps = repeat_gaps(runs); gaps.size() >= kMinGaps) {
    result.run_variance =
        shrink(run_variance_from(gaps), gaps.size(), fleet_run_variance, 2 * kMinGaps);
  }
  Smoother smoother{result.run_variance};
  for (std::size_t index = 0; index < runs.size(); ++index) {
    smoother.add(runs[index], index);
  }
  result.rates = smoother.finish();
  return result;
}

std::vector<double> repeat_gaps(std::span<const Run> runs) {
  absl::flat_hash_map<Key, double> last_rates;
  std::vector<double> gaps;
  for (const Run& run : runs) {
    const auto [last, is_first] = last_rates.try_emplace(run.setup->key, run.log_rate);
    if (!is_first) {
      gaps.push_back(std::abs(run.log_rate - std::exchange(last->second, run.log_rate)));
    }
  }
  return gaps;
}

double run_variance_from(std::vector<double> gaps) {
  constexpr double kMedianOfAbsoluteNormal = 0.6745;
  constexpr double kLeast = square(0.01);
  constexpr double kGreatest = square(0.5);
  const double variance = square(median(std::move(gaps)) / kMedianOfAbsoluteNormal) / 2;
  return std::clamp(variance, kLeast, kGreatest);
}

}  // namespace fleetpulse::throughput
