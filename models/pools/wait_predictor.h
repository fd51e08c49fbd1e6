#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <unordered_map>
#include <vector>

#include "models/pools/hazards.h"
#include "models/pools/load.h"
#include "models/pools/scorecard.h"
#include "models/runtime/distribution.h"

namespace fleetpulse::pools {

/// One job's passage through a pool: a row that the predictor learns from.
struct Passage {
  Job job;
  std::optional<Time> submitted;  ///< Absent if its wait is not known; it then has a start.
  std::optional<Time> started;
  std::optional<Time> left;  ///< When it ended, or gave up waiting.
};

/// A pool as a job finds it.
struct Situation {
  const Load& load;  ///< Its queue holds the jobs that are ahead.
  Time now;
  double gpus = 0;       ///< In service.
  double free_gpus = 0;  ///< Fewer than the job needs if they are too scattered for it.

  /// Whether the free GPUs are enough for the job, the queue, and `more` that is ahead of the job.
  bool has_room_for(const Job& job, Demand more = {}) const;

  /// The wait if jobs start in order and end as predicted.
  double wait_in_turn_s(const Job& job, Demand more = {}) const;
};

/// Without a history to say better, a wait is expected within this factor of the wait in turn.
inline constexpr double kInTurnSpread = 2;

/// Predicts waits in one pool. Immutable once made, so any thread may read it.
class WaitPredictor {
 public:
  /// Goes through `passages` in time order, predicting each wait at submission from what had
  /// happened by then. The pool has `gpus`, or the most that jobs have held so far if that is more.
  /// Appends to `outcomes`, if given, one for each known wait that ended in a start.
  static WaitPredictor replay(std::span<const Passage> passages, double gpus,
                              std::vector<Outcome>* outcomes = nullptr);

  /// The seconds that a job still has to wait, after `waited_s`. Takes a few microseconds.
  runtime::Quantiles predict(const Job& job, const Situation& pool, double waited_s = 0) const;

  /// A quick guess: what like jobs have lately taken, up to the job's limit.
  double usual_runtime_s(const Job& job) const;

 private:
  class Replay;

  /// Waits differ so much between these cases that each is learned apart.
  enum class Room : std::uint8_t { kForAll, kOnlyByPassing, kNone };

  /// What has lately happened to a group of jobs.
  struct Recent {
    std::vector<double> waits_s;  ///< The latest, oldest first.
    std::optional<double> median_wait_s;
    std::optional<Time> last_start;
    std::optional<double> start_interval_s;  ///< A moving average, over starts from a queue.
    std::optional<double> runtime_s;         ///< A moving average.
  };
  struct Assessment {
    Room room{};
    double in_turn_s = 0;
    Evidence evidence;
  };
  /// A factor on a quantile that is adjusted until `target` of the waits fall at or below it. A
  /// change of the quantile's level could not reach waits that the model holds impossible.
  struct Calibration {
    double target = 0;
    double log_factor = 0;

    void learn(bool was_below);
  };
  struct Learned {
    Hazards hazards;
    Calibration p10{0.1};
    Calibration p90{0.9};
    std::size_t starts = 0;
  };

  const Recent& recent(learning::Key group) const;
  Assessment assess(const Job& job, const Situation& pool, double waited_s) const;
  runtime::Quantiles quantiles_of(const Assessment& job, double waited_s) const;

  std::array<Learned, 3> by_room_;
  std::unordered_map<learning::Key, Recent> recent_;
  double longest_wait_s_ = 0;
};

}  // namespace fleetpulse::pools
