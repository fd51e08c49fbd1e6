#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string_view>
#include <vector>

#include "models/learning/key.h"
#include "models/runtime/attempt.h"
#include "models/runtime/hardware_ratios.h"

namespace fleetpulse::runtime {

using learning::Key;

/// What is known of a job when it is submitted. A name that is absent has the key 0.
struct Submission {
  Time time;
  Key user = 0;
  Key team = 0;
  Key workload = 0;
  Key model = 0;
  Key hardware = 0;
  Key place = 0;     ///< The cluster and hardware.
  Key settings = 0;  ///< Kind, class, priority, batch size and features.
  double gpus = 0;
  std::optional<double> limit_s;
  std::optional<double> total_steps;

  // The user's recent activity. Each is the log of one plus a number of seconds.
  double log_gap = 0;           ///< Since the user's last submission.
  double log_idle = 0;          ///< Since the user's last job ended.
  double log_last_runtime = 0;  ///< The runtime of that last job.
};

/// An attempt that has ended.
struct Record {
  Submission submission;
  Time ended;
  double runtime_s = 0;  ///< Exact, however it ended.
  EndState state = EndState::kUnknown;
  bool is_uncensored = false;  ///< If not, `runtime_s` is only a lower bound on the work.
};

/// An earlier attempt that may tell how long a new job will run.
struct SimilarAttempt {
  const Record* record = nullptr;
  double hardware_ratio = 1;  ///< Converts its runtime to the new job's hardware.
  int newer_of_user = 0;      ///< How many of the new job's user's attempts have ended since.
  int newer_alike = 0;        ///< Like `newer_of_user`, but only with the new job's limit and size.
};

/// The attempts so far, indexed by what a new job may share with them. Calls come in time order.
class History {
 public:
  Submission describe(std::string_view cluster, const Descriptors& job, Time now) const;

  void submit(const Submission& submission);
  /// `id` tells apart the attempts that run at once.
  void start(std::size_t id, const Submission& submission, Time now);
  void end(std::size_t id, const Record& record);

  /// The latest few attempts of the job's workload, user, team and shape, and of the fleet. The
  /// pointers are valid until the next call of `end`.
  std::vector<SimilarAttempt> similar_to(const Submission& job) const;

  /// How long the latest few running jobs of the same user, limit and size have run so far,
  /// converted to the job's hardware.
  std::vector<double> running_alike_s(const Submission& job, Time now) const;

  /// The mean runtime of the user's last two jobs, converted to the job's hardware, up to the
  /// limit; before any, the limit. Jobs that name no user count as one user's.
  std::optional<double> last_two_s(const Submission& job) const;

 private:
  struct Running {
    Time started;
    Key hardware = 0;
  };

  double ratio_from(Key hardware, const Submission& job) const;
  const std::vector<std::uint32_t>& group(Key key) const;

  std::vector<Record> records_;
  absl::flat_hash_map<Key, std::vector<std::uint32_t>> groups_;  ///< The latest records of each.
  absl::flat_hash_map<Key, Time> last_submission_;               ///< By user.
  absl::flat_hash_map<Key, std::map<std::size_t, Running>> running_;  ///< By group and id.
  HardwareRatios ratios_;
};

}  // namespace fleetpulse::runtime
