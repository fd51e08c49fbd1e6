#pragma once

#include <cstddef>
#include <map>
#include <utility>
#include <vector>

#include "models/share/pool.h"

namespace fleetpulse::share {

/// A waiting job with its place in a line: by `rank`, least first, and then by arrival.
struct Queued : Waiting {
  double rank = 0;
  std::size_t arrival = 0;  ///< From 1.
};

/// The GPUs that stand free until a reservation begins.
struct Gap {
  double free_gpus = 0;
  double spare_gpus = 0;  ///< Those that stay free after it has begun.
  Duration length{0};

  /// Whether a job will have left by the end of the gap. One that `yields` can be preempted once
  /// it is past its minimum runtime.
  bool outlasts(const Waiting& job, bool yields) const;
  /// Whether a job can start now without delaying the reservation.
  bool admits(const Waiting& job, bool yields) const;
};

/// Waiting jobs in order, indexed so that no search looks at the jobs that it passes over. Jobs are
/// added in order of arrival, and must stay at their address until they are removed.
class Line {
 public:
  void add(const Queued& job);
  void remove(const Queued& job);

  /// The job that follows `job`, or the first if `job` is null. Null at the end.
  const Queued* after(const Queued* job) const;

  /// The first to arrive after `job` that `gap` admits, or null.
  const Queued* admitted_after(const Queued* job, const Gap& gap, bool yields) const;

 private:
  /// The jobs of one size, by arrival, as the leaves of a tree of their least durations.
  class SameSize {
   public:
    void add(const Queued& job);
    void remove(const Queued& job);
    bool empty() const { return count_ == 0; }
    /// The first after `arrival` that will have left within `length`, or null.
    const Queued* first_gone_within(Duration length, bool yields, std::size_t arrival) const;

   private:
    struct Stay {
      Duration until_end = Duration::max();
      Duration until_yield = Duration::max();
    };

    std::size_t leaves() const { return tree_.size() / 2; }
    std::size_t slot_after(std::size_t arrival) const;
    void set(std::size_t slot, Stay stay);

    std::vector<std::pair<std::size_t, const Queued*>> slots_;  // Removed jobs keep their slots.
    std::vector<Stay> tree_;                                    // Node n is above 2n and 2n + 1.
    std::size_t count_ = 0;
  };

  std::map<std::pair<double, std::size_t>, const Queued*> in_order_;
  std::map<double, SameSize> by_gpus_;
};

}  // namespace fleetpulse::share
