#include "daemon/shard/lease_server.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "daemon/service/process.h"
#include "daemon/service/worker_pool.h"

namespace fleetpulse::shard {
namespace {

/// Longer than a slow client may take over one part of a long answer.
constexpr Duration kLeaseIdleTimeout = 6 * kMinute;
constexpr std::size_t kMaxLeases = 256;
constexpr std::size_t kMaxPageBytes = 4 << 20;

PageRequest page_request_of(const http::Call& call) {
  try {
    return decode_page_request(call.request.body);
  } catch (const state::StoreError&) {
    throw http::Problem(http::kBadRequest, "this route is for the other members alone");
  }
}

}  // namespace

// Ids start from the clock, so that a member never reuses an id from before its restart.
LeaseServer::LeaseServer(std::function<Snapshots()> owned)
    : owned_(std::move(owned)), last_id_(service::wall_clock().time_since_epoch().count() * 1000) {}

void LeaseServer::add_routes(http::Router& router) {
  const auto add = [&](const char* path, std::vector<http::Parameter> query, const char* summary,
                       std::string (LeaseServer::*answer)(const http::Call&)) {
    const auto handler = [this, answer](http::Call call, const http::Responder& respond) {
      auto work = [this, answer, call = std::move(call)] {
        return http::Response{.content_type = "application/octet-stream",
                              .body = (this->*answer)(call)};
      };
      service::answer_on(workers_, std::move(work), respond);
    };
    router.add({.method = "POST",
                .path = path,
                .summary = summary,
                .query = std::move(query),
                .needs = http::Right::kRead},
               handler);
  };
  add(kLeasePath, {{"cluster"}}, "Hold this member's shards for another", &LeaseServer::grant);
  add(kReadPath, {}, "Read rows under a lease", &LeaseServer::read);
  add(kReleasePath, {{"lease"}}, "End a lease", &LeaseServer::release);
}

void LeaseServer::expire() {
  const Snapshots owned = owned_();
  const Lock lock(mutex_);
  std::erase_if(leases_, [now = Timer::now()](const auto& lease) {
    return now - lease.second.last_used > kLeaseIdleTimeout;
  });
  for (auto& [id, lease] : leases_) {
    std::erase_if(lease.shards, [&](const auto& shard) { return !owned.contains(shard.first); });
  }
}

std::string LeaseServer::grant(const http::Call& call) {
  const Snapshots shards = owned_();
  return encode_lease(add_lease(shards), shards, call.parameters.text("cluster"));
}

std::int64_t LeaseServer::add_lease(const Snapshots& shards) {
  const Lock lock(mutex_);
  if (leases_.size() >= kMaxLeases) {
    throw http::Problem(http::kUnavailable, "too many questions are reading this member's shards");
  }
  leases_.emplace(++last_id_, OpenLease{shards, Timer::now()});
  return last_id_;
}

std::shared_ptr<const state::Snapshot> LeaseServer::renew_lease(const PageRequest& wanted) {
  const Lock lock(mutex_);
  const auto lease = leases_.find(wanted.lease);
  if (lease == leases_.end() || !lease->second.shards.contains(wanted.shard)) {
    throw http::Problem(http::kNotFound, "there is no such lease");
  }
  lease->second.last_used = Timer::now();
  return lease->second.shards.at(wanted.shard);
}

std::string LeaseServer::read(const http::Call& call) {
  const PageRequest wanted = page_request_of(call);
  const auto snapshot = renew_lease(wanted);

  Page page;
  std::size_t bytes = 0;
  snapshot->store.scan(wanted.from, wanted.to, [&](std::string_view key, std::string_view value) {
    page.has_more = std::ssize(page.keys) >= wanted.max_rows || bytes > kMaxPageBytes;
    if (!page.has_more) {
      page.keys.emplace_back(key);
      page.values.emplace_back(value);
      bytes += key.size() + value.size();
    }
    return !page.has_more;
  });
  return encode(page);
}

std::string LeaseServer::release(const http::Call& call) {
  const auto id = call.parameters.integer("lease", 0, std::numeric_limits<std::int64_t>::max());
  const Lock lock(mutex_);
  leases_.erase(id.value_or(0));
  return {};
}

}  // namespace fleetpulse::shard
