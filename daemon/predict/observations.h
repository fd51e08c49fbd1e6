#pragma once

#include <chrono>
#include <deque>
#include <mutex>
#include <span>
#include <vector>

#include "models/throughput/history.h"

namespace fleetpulse::predict {

/// What has been seen since the last training. Thread-safe, and locked only briefly.
class Observations {
 public:
  /// `catalog` outlives this object.
  explicit Observations(const HardwareCatalog& catalog) : catalog_(catalog) {}

  void add_finished(std::span<const throughput::Sample> samples);
  void add_running(std::span<const throughput::Sample> samples);

  /// Adds samples from the store to the history alone.
  void add_stored(std::span<const throughput::Sample> samples);

  /// `stored` brought up to date with recent samples, which the store may not have committed yet.
  /// Oldest first.
  std::vector<throughput::Sample> complete(std::vector<throughput::Sample> stored);

  /// Up to `most` finished attempts that no earlier call took. Only the newest are kept for this.
  std::vector<throughput::Sample> take_unscored(std::size_t most);

  std::vector<throughput::Run> runs_of(throughput::Key workload) const;
  throughput::HardwareNames hardware() const;

 private:
  struct Recent {
    std::chrono::steady_clock::time_point arrival;
    throughput::Sample sample;
  };

  void add_to_history(std::span<const throughput::Sample> samples, bool running);

  const HardwareCatalog& catalog_;
  mutable std::mutex mutex_;  ///< Guards all below.
  throughput::History history_;
  std::deque<std::shared_ptr<const Recent>> recent_;
  std::deque<std::shared_ptr<const Recent>> unscored_;
};

}  // namespace fleetpulse::predict
