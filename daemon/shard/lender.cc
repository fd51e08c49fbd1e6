#include "daemon/shard/lender.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "daemon/service/answering.h"
#include "daemon/service/process.h"

namespace fleetpulse::shard {
namespace {

constexpr Duration kLeaseLife{30'000};
constexpr std::size_t kMaxLeases = 256;
constexpr std::size_t kMaxPageBytes = 4 << 20;

RowsWanted rows_wanted_by(const http::Call& call) {
  try {
    return decode_rows_wanted(call.request.body);
  } catch (const state::StoreError&) {
    throw http::Problem(http::kBadRequest, "this route is for the other members alone");
  }
}

}  // namespace

// Ids go on from the clock, so that a member which has restarted knows none of its old ones.
Lender::Lender(std::function<Snapshots()> owned)
    : owned_(std::move(owned)), last_id_(service::wall_clock().time_since_epoch().count() * 1000) {}

void Lender::add_routes(http::Router& router) {
  const auto add = [&](const char* path, std::vector<http::Parameter> query, const char* summary,
                       std::string (Lender::*answer)(const http::Call&)) {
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
  add(kLeasePath, {{"cluster"}}, "Hold this member's shards for another", &Lender::lend);
  add(kReadPath, {}, "Read rows under a lease", &Lender::read);
  add(kReleasePath, {{"lease"}}, "End a lease", &Lender::release);
}

void Lender::expire() {
  const Snapshots owned = owned_();
  const std::scoped_lock lock(mutex_);
  std::erase_if(leases_, [now = Timer::now()](const auto& lease) {
    return now - lease.second.last_used > kLeaseLife;
  });
  for (auto& [id, lease] : leases_) {
    std::erase_if(lease.shards, [&](const auto& shard) { return !owned.contains(shard.first); });
  }
}

std::string Lender::lend(const http::Call& call) {
  const Snapshots shards = owned_();
  std::unique_lock lock(mutex_);
  if (leases_.size() >= kMaxLeases) {
    throw http::Problem(http::kUnavailable, "too many questions are reading this member's shards");
  }
  const std::int64_t id = ++last_id_;
  leases_.emplace(id, Held{shards, Timer::now()});
  lock.unlock();
  return encode_lease(id, shards, call.parameters.text("cluster"));
}

std::string Lender::read(const http::Call& call) {
  const RowsWanted wanted = rows_wanted_by(call);
  std::unique_lock lock(mutex_);
  const auto lease = leases_.find(wanted.lease);
  if (lease == leases_.end() || !lease->second.shards.contains(wanted.shard)) {
    throw http::Problem(http::kNotFound, "there is no such lease");
  }
  lease->second.last_used = Timer::now();
  const auto snapshot = lease->second.shards.at(wanted.shard);
  lock.unlock();

  Page page;
  std::size_t bytes = 0;
  snapshot->store.scan(wanted.from, wanted.to, [&](std::string_view key, std::string_view value) {
    page.has_more = std::ssize(page.keys) >= wanted.most || bytes > kMaxPageBytes;
    if (!page.has_more) {
      page.keys.emplace_back(key);
      page.values.emplace_back(value);
      bytes += key.size() + value.size();
    }
    return !page.has_more;
  });
  return encode(page);
}

std::string Lender::release(const http::Call& call) {
  const auto id = call.parameters.integer("lease", 0, std::numeric_limits<std::int64_t>::max());
  const std::scoped_lock lock(mutex_);
  leases_.erase(id.value_or(0));
  return {};
}

}  // namespace fleetpulse::shard
