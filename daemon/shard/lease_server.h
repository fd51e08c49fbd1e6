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

/// Lends this member's shards to the others: a lease holds their snapshots still while one question
/// reads them. Any thread may call any method.
class LeaseServer {
 public:
  explicit LeaseServer(std::function<Snapshots()> owned);

  /// Their handlers refer to this object.
  void add_routes(http::Router& router);

  /// Ends the leases whose borrower has gone quiet, and takes back the shards that this member has
  /// assigned up. Until then, their stores cannot close.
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
  // Not the workers that answer questions: those may all be waiting for another member.
  service::WorkerPool workers_{2, 256};
};

}  // namespace fleetpulse::shard
