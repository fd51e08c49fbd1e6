#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <stop_token>
#include <string_view>
#include <vector>

#include "base/enum_names.h"
#include "models/runtime/calibration.h"
#include "models/runtime/distribution.h"
#include "models/runtime/scorecard.h"

namespace fleetpulse::runtime {

/// The most attempts that a serving predictor replays.
inline constexpr std::size_t kMaxAttempts = 30'000;

/// What a runtime rests on.
enum class Basis : std::uint8_t {
  kThroughput,   ///< The job's steps and its predicted speed.
  kProgress,     ///< Its steps and its pace so far.
  kSimilarJobs,  ///< Earlier attempts, weighed by likeness.
  kLastTwo,      ///< The user's last two jobs, since that rule has lately done better.
  kLimit,        ///< The user's limit alone.
};

struct Forecast {
  Basis basis{};
  Quantiles runtime_s;                 ///< On the machine, however the job ends.
  std::optional<double> safe_limit_s;  ///< Enough for the work, 95 times in 100.
};

/// How a running attempt will end. Times count from its start.
struct RunningForecast {
  Basis basis{};
  Quantiles runtime_s;
  std::optional<bool> hits_limit;  ///< True if more likely than not; absent without a limit.
};

/// Predicts runtimes from scheduler records. Immutable once made, so any thread may read it.
class Predictor {
 public:
  /// Gets the position of an attempt, and what was predicted at its submission.
  using Listener = std::function<void(std::size_t, const std::optional<Forecast>&)>;

  /// Goes through `attempts` in time order, predicting each at its submission from what was known
  /// by then, and learning from it when it ends. Training, backtesting and live scoring are all
  /// this one pass. Throws learning::Cancelled on a stop request.
  static Predictor replay(std::span<const Attempt> attempts, const Listener& listener = {},
                          const std::stop_token& stop = {});

  /// Nothing if no attempt has ended and the job has no limit.
  std::optional<Forecast> predict(std::string_view cluster, const Descriptors& job, Time now) const;

  /// Predicts from the neighbours that ran longer than the attempt has so far.
  std::optional<RunningForecast> predict_running(std::string_view cluster, const Descriptors& job,
                                                 Time started, Time now) const;

  /// One for each attempt that ended after taking some time, in order of their ends.
  std::span<const Outcome> outcomes() const { return outcomes_; }

  bool serves_last_two() const { return accuracy_margin_ < 0; }

 private:
  struct Pending;
  class Replay;

  double caution_for(int size_class, double work_s) const;
  Pending prepare(const Submission& job) const;
  void learn(Pending& pending, const Record& record);

  History history_;
  NeighbourWeights weights_;
  /// For P10, P90 and the safe limit at submission, and for P10 and P90 of a running attempt.
  std::array<AdaptiveLevel, 5> levels_{AdaptiveLevel{0.1}, AdaptiveLevel{0.9}, AdaptiveLevel{0.95},
                                       AdaptiveLevel{0.1}, AdaptiveLevel{0.9}};
  std::map<int, double> usual_work_s_;  ///< A moving average of expected work, by size class.
  double accuracy_margin_ =
      0;  ///< A decaying sum of the model's accuracy minus the last-two rule's.
  std::vector<Outcome> outcomes_;
};

}  // namespace fleetpulse::runtime

template <>
inline constexpr auto fleetpulse::kNames<fleetpulse::runtime::Basis> =
    fleetpulse::names("throughput", "progress", "similar_jobs", "last_two", "limit");
