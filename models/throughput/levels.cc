#include "models/throughput/levels.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <numbers>
#include <utility>

#include "models/learning/statistics.h"

namespace fleetpulse::throughput {
namespace {

using learning::square;

constexpr double kWeightKeptPerRun = 0.7;
const double kPlausibleJump = std::log(3.0);
constexpr double kWildJump = std::numbers::ln10;

int runs_to_confirm(double jump) {
  if (std::abs(jump) <= kPlausibleJump) {
    return 2;
  }
  return std::abs(jump) <= kWildJump ? 3 : 6;
}

/// Successive runs that missed their levels by about the same amount.
struct Streak {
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

struct Track {
  Level level;
  double weight = 0;
  std::size_t last_run = 0;
  Streak doubted;
  double presumed_jump = 0;  ///< Borrowed from other setups, and not yet seen on this one.

  double gain() const { return 1 / (weight * kWeightKeptPerRun + 1); }

  void believe(double log_rate) {
    level.log_rate = std::lerp(level.log_rate, log_rate, gain());
    level.last_log_rate = log_rate;
    weight = 1 / gain();
    doubted = {};
    presumed_jump = 0;
  }

  void adopt_doubted() {
    level.log_rate += doubted.jump;
    level.last_log_rate = level.log_rate;
    weight = std::min(doubted.count, 3);
    doubted = {};
    presumed_jump = 0;
  }
};

class Folder {
 public:
  explicit Folder(double run_variance)
      : run_variance_(run_variance), tolerance_(std::max(0.1, 4 * std::sqrt(run_variance))) {}

  void add(const Run& run, std::size_t index) {
    const auto [found, is_new] = positions_.try_emplace(run.setup->key, tracks_.size());
    if (is_new) {
      tracks_.push_back({.level = {.setup = run.setup}});
    }
    Track& track = tracks_[found->second];
    const double gap = run.log_rate - track.level.log_rate;
    ++track.level.runs;
    track.level.last_time = run.time;
    track.last_run = index;
    if (is_new || (track.presumed_jump != 0 && std::abs(gap) <= kWildJump)) {
      track.weight = 0;
      track.believe(run.log_rate);
    } else if (std::abs(gap) <= tolerance_) {
      track.believe(run.log_rate);
      everywhere_ = {};
    } else {
      doubt(track, gap, index);
    }
  }

  std::vector<Level> finish() const {
    std::vector<Level> levels;
    for (const Track& track : tracks_) {
      Level level = track.level;
      level.variance = run_variance_ / track.weight + square(track.presumed_jump / 2);
      const double jump = track.doubted.count > 0 ? track.doubted.jump : 0;
      if (std::abs(jump) <= kPlausibleJump) {
        level.log_rate += track.gain() * jump;
        level.variance += track.gain() * (1 - track.gain()) * square(jump) / 4;
      } else if (level.runs == 2) {
        level.runs = 1;
        levels.push_back(level);
        level.last_log_rate = level.log_rate += jump;
      }
      levels.push_back(level);
    }
    return levels;
  }

 private:
  void doubt(Track& track, double gap, std::size_t index) {
    track.doubted.extend(gap, index, tolerance_);
    const int earlier_runs = track.level.runs - track.doubted.count;
    // A level that rests on one run may itself be the accident, so it has only one vote.
    if (earlier_runs > 1 || track.doubted.count == 1) {
      everywhere_.extend(gap, index, tolerance_);
    }
    if (everywhere_.count >= runs_to_confirm(everywhere_.jump)) {
      jump_everywhere();
    } else if (track.doubted.count >= std::min(runs_to_confirm(gap), earlier_runs + 1)) {
      track.adopt_doubted();
      everywhere_ = {};
    }
  }

  void jump_everywhere() {
    for (Track& track : tracks_) {
      if (track.last_run < everywhere_.first_run) {
        track.level.log_rate += everywhere_.jump;
        track.level.last_log_rate += everywhere_.jump;
        track.presumed_jump = everywhere_.jump;
        track.doubted = {};
      } else if (track.doubted.count > 0) {
        track.adopt_doubted();
      }
    }
    everywhere_ = {};
  }

  double run_variance_;
  double tolerance_;
  std::vector<Track> tracks_;
  absl::flat_hash_map<Key, std::size_t> positions_;
  Streak everywhere_;
};

}  // namespace

Levels fold_levels(std::span<const Run> runs, double fleet_run_variance) {
  constexpr std::size_t kGapsToOutvoteJumps = 6;
  Levels result{.run_variance = fleet_run_variance};
  if (const std::vector<double> gaps = repeat_gaps(runs); gaps.size() >= kGapsToOutvoteJumps) {
    result.run_variance = learning::shrink(run_variance_from(gaps), gaps.size(), fleet_run_variance,
                                           2 * kGapsToOutvoteJumps);
  }
  Folder folder{result.run_variance};
  for (std::size_t index = 0; index < runs.size(); ++index) {
    folder.add(runs[index], index);
  }
  result.levels = folder.finish();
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
  const double variance = square(learning::median(std::move(gaps)) / kMedianOfAbsoluteNormal) / 2;
  return std::clamp(variance, kLeast, kGreatest);
}

}  // namespace fleetpulse::throughput
