#pragma once

#include <cstddef>
#include <map>
#include <utility>
#include <vector>

#include "models/share/pool.h"

namespace fleetpulse::share {

/// A pending job in a queue, which is ordered by `rank`, least first, and then by arrival.
struct QueueEntry : PendingJob {
  double rank = 0;
  std::size_t arrival = 0;  ///< From 1.
};

/// The GPUs that are idle until a reservation begins.
struct BackfillWindow {
  double free_gpus = 0;
  double spare_gpus = 0;  ///< The free GPUs that the reservation does not need.
  Duration length{0};

  /// Whether a job that starts now can be gone when the reservation begins. A job that
  /// `is_preemptible` can be stopped once it is past its minimum runtime.
  bool is_vacated_by(const PendingJob& job, bool is_preemptible) const;
  /// Whether a job can start now without delaying the reservation.
  bool can_backfill(const PendingJob& job, bool is_preemptible) const;
};

/// Pending jobs in order, indexed so that a search for backfill need not visit the jobs that it
/// skips. Jobs are added in order of arrival, and must stay at their address until they are
/// removed.
class JobQueue {
 public:
  void add(const QueueEntry& job);
  void remove(const QueueEntry& job);

  /// The job that follows `job`, or the first if `job` is null. Null at the end.
  const QueueEntry* after(const QueueEntry* job) const;

  /// The first job to arrive after `job` that can be backfilled in `window`, or null.
  const QueueEntry* next_backfill(const QueueEntry* job, const BackfillWindow& window,
                                  bool is_preemptible) const;

 private:
  /// The jobs of one size, by arrival, in a segment tree of their least durations.
  class SameSize {
   public:
    void add(const QueueEntry& job);
    void remove(const QueueEntry& job);
    bool empty() const { return count_ == 0; }
    /// The first job after `arrival` that can be gone within `length`, or null.
    const QueueEntry* first_gone_within(Duration length, bool is_preemptible,
                                        std::size_t arrival) const;

   private:
    struct HoldTime {
      Duration until_end = Duration::max();
      Duration until_preemptible = Duration::max();
    };

    std::size_t leaves() const { return tree_.size() / 2; }
    std::size_t slot_after(std::size_t arrival) const;
    void set(std::size_t slot, HoldTime hold_time);

    // Each job with its arrival. Removed jobs keep their slots.
    std::vector<std::pair<std::size_t, const QueueEntry*>> slots_;
    std::vector<HoldTime> tree_;  // Node n is above 2n and 2n + 1.
    std::size_t count_ = 0;
  };

  std::map<std::pair<double, std::size_t>, const QueueEntry*> in_order_;
  std::map<double, SameSize> by_gpus_;
};

}  // namespace fleetpulse::share
