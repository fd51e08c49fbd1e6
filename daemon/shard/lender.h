#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <mutex>

#include "daemon/http/router.h"
#include "daemon/service/worker_pool.h"
#include "daemon/shard/wire.h"

namespace fleetpulse::shard {

/// Lends this member's shards to the others: a lease holds their snapshots still while one question
/// reads them. Any thread may call any method.
class Lender {
 public:
  explicit Lender(std::function<Snapshots()> owned);

  /// Their handlers refer to this object.
  void add_routes(http::Router& router);

  /// Ends the leases whose borrower has gone quiet, and takes back the shards that this member has
  /// given up. Until then, their stores cannot close.
  void expire();

 private:
  using Timer = std::chrono::steady_clock;
  struct Held {
    Snapshots shards;
    Timer::time_point last_used;
  };

  std::string lend(const http::Call& call);
  std::string read(const http::Call& call);
  std::string release(const http::Call& call);

  const std::function<Snapshots()> owned_;
  std::mutex mutex_;
  std::map<std::int64_t, Held> leases_;  // Guarded by mutex_.
  std::int64_t last_id_;                 // Guarded by mutex_.
  // Not the workers that answer questions: those may all be waiting for another member.
  service::WorkerPool workers_{2, 256};
};

}  // namespace fleetpulse::shard
