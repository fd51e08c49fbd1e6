#include "daemon/shard/lease_client.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/http/problem.h"
#include "base/log.h"
#include "base/threads/mutex.h"
#include "daemon/shard/wire.h"

namespace fleetpulse::shard {
namespace {

constexpr Duration kLeaseTimeout{5000};
// Pages grow, since many scans stop at their first row while others read thousands.
constexpr std::int64_t kRowsInFirstPage = 8;
constexpr std::int64_t kPageGrowth = 8;
constexpr std::int64_t kMaxRowsInPage = 32'768;

/// One connection to another member's LeaseServer, and the lease that was taken over it.
class LeaseClient {
 public:
  LeaseClient(std::string url, const http::Credentials& credentials)
      : url_(std::move(url)), client_(http::BaseUrl::parse(url_), credentials, kLeaseTimeout) {}

  LeaseClient(const LeaseClient&) = delete;
  LeaseClient& operator=(const LeaseClient&) = delete;

  ~LeaseClient() {
    const Lock lock(mutex_);
    try {
      if (lease_ && !has_failed_) {
        post(http::with_query(kReleasePath, {{"lease", std::to_string(*lease_)}}));
      }
    } catch (const std::exception& error) {
      log(LogLevel::kDebug, error.what());  // The lease will expire.
    }
  }

  Lease open(const std::optional<std::string>& only_cluster) {
    const Lock lock(mutex_);
    Lease lease =
        decode_lease(post(http::with_query(kLeasePath, {{"cluster", only_cluster.value_or("")}})));
    lease_ = lease.id;
    return lease;
  }

  Page read(PageRequest wanted) {
    const Lock lock(mutex_);
    wanted.lease = *lease_;
    try {
      return decode_page(post(kReadPath, encode(wanted)));
    } catch (const std::exception& error) {
      has_failed_ = true;
      throw http::Problem(
          http::kUnavailable,
          fmt::format("the member at {} stopped answering ({}); try again", url_, error.what()));
    }
  }

 private:
  std::string post(std::string target, std::string body = {}) REQUIRES(mutex_) {
    http::Response response =
        client_.send({.method = "POST", .target = std::move(target), .body = std::move(body)});
    if (response.status != 200) {
      throw http::Problem::from_response(response);
    }
    return std::move(response.body);
  }

  std::string url_;
  Mutex mutex_;
  http::Client client_ GUARDED_BY(mutex_);
  std::optional<std::int64_t> lease_ GUARDED_BY(mutex_);
  bool has_failed_ GUARDED_BY(mutex_) = false;
};

class RemoteRows : public state::Rows {
 public:
  RemoteRows(std::shared_ptr<LeaseClient> client, ShardId shard)
      : client_(std::move(client)), shard_(shard) {}

  std::optional<std::string> get(std::string_view key) const override {
    Page page = client_->read({.shard = shard_, .from = std::string{key}, .to = after(key)});
    return page.values.empty() ? std::nullopt : std::optional{std::move(page.values.front())};
  }

  void scan(std::string_view from, std::string_view to,
            const state::View::Visitor& visit) const override {
    PageRequest wanted{.shard = shard_,
                       .from = std::string{from},
                       .to = std::string{to},
                       .max_rows = kRowsInFirstPage};
    for (;; wanted.max_rows = std::min(wanted.max_rows * kPageGrowth, kMaxRowsInPage)) {
      const Page page = client_->read(wanted);
      for (std::size_t row = 0; row < page.keys.size(); ++row) {
        if (!visit(page.keys[row], page.values.at(row))) {
          return;
        }
      }
      if (!page.has_more || page.keys.empty()) {
        return;
      }
      wanted.from = after(page.keys.back());
    }
  }

 private:
  static std::string after(std::string_view key) { return std::string{key} + '\0'; }

  std::shared_ptr<LeaseClient> client_;
  ShardId shard_;
};

}  // namespace

Snapshots lease_shards(const std::string& url, const http::Credentials& credentials,
                       const std::optional<std::string>& only_cluster) {
  const auto client = std::make_shared<LeaseClient>(url, credentials);
  Lease lease = client->open(only_cluster);
  Snapshots shards;
  for (auto& [shard, snapshot] : lease.shards) {
    snapshot.store = state::View{std::make_shared<RemoteRows>(client, shard)};
    shards.emplace(shard, std::make_shared<const state::Snapshot>(std::move(snapshot)));
  }
  return shards;
}

}  // namespace fleetpulse::shard
