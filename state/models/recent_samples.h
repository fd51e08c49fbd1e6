#pragma once

#include <chrono>
#include <deque>
#include <memory>
#include <span>
#include <vector>

#include "base/threads/mutex.h"
#include "models/throughput/history.h"

namespace fleetpulse::state {

/// The throughput samples that are needed between trainings: each workload's latest runs, the
/// samples that the store may not have committed, and those that await scoring. Thread-safe, and
/// locked only briefly.
class RecentSamples {
 public:
  /// `catalog` outlives this object.
  explicit RecentSamples(const HardwareCatalog& catalog) : catalog_(catalog) {}

  void add_finished(std::span<const throughput::Sample> samples);
  void add_running(std::span<const throughput::Sample> samples);

  /// Adds samples from the store to their workloads' runs, and nowhere else.
  void add_stored(std::span<const throughput::Sample> samples);

  /// `stored` brought up to date with recent samples, which the store may not have committed yet.
  /// Oldest first.
  std::vector<throughput::Sample> complete(std::vector<throughput::Sample> stored);

  /// Up to `most` finished attempts that no earlier call took. Only the newest thousand are kept.
  std::vector<throughput::Sample> take_unscored(std::size_t most);

  std::vector<throughput::Run> runs_of(throughput::Key workload) const;
  prediction::HardwareNames hardware() const;
  /// The size of `hardware()`, which only gains names.
  std::size_t hardware_count() const;

 private:
  struct Recent {
    std::chrono::steady_clock::time_point arrival;
    throughput::Sample sample;
  };

  void add_to_history(std::span<const throughput::Sample> samples, bool running);

  const HardwareCatalog& catalog_;
  /// Apart from `mutex_`, which training holds for longer and at a low priority.
  mutable Mutex history_mutex_;
  throughput::History history_ GUARDED_BY(history_mutex_);
  Mutex mutex_;
  std::deque<std::shared_ptr<const Recent>> recent_ GUARDED_BY(mutex_);
  std::deque<std::shared_ptr<const Recent>> unscored_ GUARDED_BY(mutex_);
};

}  // namespace fleetpulse::state
