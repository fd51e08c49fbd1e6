#pragma once

#include <absl/container/btree_set.h>

#include <optional>
#include <set>
#include <unordered_map>
#include <utility>

#include "base/time.h"
#include "events/descriptors.h"
#include "models/learning/key.h"

namespace fleetpulse::pools {

/// What a job's wait depends on, of all that is known at its submission.
struct Job {
  double gpus = 0;
  learning::Key user = 0;  ///< The user, or else the team.
  std::optional<double> limit_s;

  static Job of(const Descriptors& job);

  /// 0 for up to one GPU, 1 for two, 2 for up to four, and so on.
  int size_class() const;

  // Keys of the groups of jobs that this one belongs to, besides `user`.
  learning::Key same_size() const;
  learning::Key same_request() const;  ///< The same user, size class and limit.
};

/// GPUs that jobs wait for, and the work that those jobs will do.
struct Demand {
  double gpus = 0;
  double gpu_s = 0;

  Demand& operator+=(const Demand& more) {
    gpus += more.gpus;
    gpu_s += more.gpu_s;
    return *this;
  }
};

/// The jobs that hold a pool's GPUs or wait for them. A job is removed with the arguments that it
/// was added with.
class Load {
 public:
  struct Group {
    std::multiset<Time> waiting_since;
    std::multiset<Time> ends;
  };

  void add_waiting(const Job& job, Time since, double runtime_s);
  void remove_waiting(const Job& job, Time since, double runtime_s);
  void add_running(const Job& job, Time end);
  void remove_running(const Job& job, Time end);

  double held_gpus() const { return held_gpus_; }
  const Demand& queue() const { return queue_; }
  const Group& group(learning::Key key) const;

  /// Seconds until running jobs have released `gpus`, or have all ended. Takes bounded time: past
  /// the first few hundred jobs, GPUs are taken to be released at the same rate.
  double seconds_to_release(double gpus, Time now) const;

 private:
  double held_gpus_ = 0;
  Demand queue_;
  // When, and how many GPUs. A B-tree, since each look-up walks it for every pool.
  absl::btree_multiset<std::pair<Time, double>> releases_;
  std::unordered_map<learning::Key, Group> groups_;
};

}  // namespace fleetpulse::pools
