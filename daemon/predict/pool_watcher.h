#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <thread>

#include "base/threads/current.h"
#include "models/pools/fleet.h"
#include "state/fold/snapshot.h"

namespace fleetpulse::predict {

/// Keeps a picture of the pools ready for look-ups. It has its own thread, since a training may
/// take longer than free GPUs stay free.
class PoolWatcher {
 public:
  /// No pool is known while `snapshots` is empty or gives null.
  explicit PoolWatcher(std::function<std::shared_ptr<const state::Snapshot>()> snapshots)
      : snapshots_(std::move(snapshots)) {}

  /// Renews the picture from now on, except while `has_backlog`.
  void start(std::function<bool()> has_backlog);

  /// Never null. Waits only for the first picture. Any thread may call this.
  std::shared_ptr<const pools::Fleet> fleet();

 private:
  void watch(const std::stop_token& stop, const std::function<bool()>& has_backlog);
  void renew();

  const std::function<std::shared_ptr<const state::Snapshot>()> snapshots_;
  Current<const pools::Fleet> fleet_{std::make_shared<const pools::Fleet>()};
  std::once_flag first_renewal_;
  std::atomic<bool> was_asked_ = false;  ///< Since the last renewal.
  std::jthread thread_;
};

}  // namespace fleetpulse::predict
