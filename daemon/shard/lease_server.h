#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>

#include "base/threads/mutex.h"
#include "daemon/http/router.h"
#include "daemon/service/worker_pool.h"
#include "daemon/shard/wire.h"

namespace fleetpulse::shard {

/// Lets other members read this member's shards. A lease pins the shards' snapshots while one
/// question reads them. Any thread may call any method.
class LeaseServer {
 public:
  explicit LeaseServer(std::function<Snapshots()> owned);

  /// The routes' handlers refer to this object.
  void add_routes(http::Router& router);

  /// Ends idle leases, and removes from every lease the shards that this member no longer owns. A
  /// shard's store cannot close while a lease holds it.
  void expire();

 private:
  using Timer = std::chrono::steady_clock;
  struct OpenLease {
    Snapshots shards;
    Timer::time_point last_used;
  };

  std::string grant(const http::Call& call);
  std::string read(const http::Call& call);
  std::string release(const http::Call& call);
  std::int64_t add_lease(const Snapshots& shards);
  /// Returns the leased snapshot of the shard that `wanted` names.
  std::shared_ptr<const state::Snapshot> renew_lease(const PageRequest& wanted);

  const std::function<Snapshots()> owned_;
  Mutex mutex_;
  std::map<std::int64_t, OpenLease> leases_ GUARDED_BY(mutex_);
  std::int64_t last_id_ GUARDED_BY(mutex_);
  // A pool of its own, since the workers that answer questions may all be waiting for another
  // member.
  service::WorkerPool workers_{2, 256};
};

}  // namespace fleetpulse::shard
