#include "daemon/shard/holdings.h"

#include <thread>
#include <vector>

#include "daemon/shard/pause.h"

namespace fleetpulse::shard {
namespace {

/// A member that was replaced can still announce itself late, which fences the rightful owner. An
/// idle owner would not find that out by writing.
constexpr Duration kLongestDispute{30'000};

}  // namespace

void Holdings::follow(const std::set<ShardId>& given,
                      const std::map<ShardId, std::string>* owners) {
  const Timer::time_point now = Timer::now();
  for (const ShardId id : given) {
    Holding& holding = held_[id];
    if (!holding.shard || !holding.shard->latest() || owners == nullptr ||
        (owners->contains(id) && owners->at(id) == own_url_)) {
      holding.undisputed_at = now;
    }
    if (holding.shard &&
        (holding.shard->has_failed() || now - holding.undisputed_at > kLongestDispute)) {
      holding = {.open_at = now + kRetryPause, .why_not_opened = holding.shard->why_not_opened()};
    }
    if (!holding.shard && now >= holding.open_at) {
      holding.shard = open_(id);
    }
  }
}

void Holdings::release(const std::set<ShardId>& shards) {
  std::vector<std::jthread> closing;
  for (const ShardId id : shards) {
    if (auto holding = held_.extract(id)) {
      closing.emplace_back(
          [shard = std::move(holding.mapped().shard)]() mutable { shard.reset(); });
    }
  }
}

void Holdings::change_site(const Site& site) {
  for (const auto& [id, holding] : held_) {
    if (holding.shard) {
      holding.shard->change_site(site);
    }
  }
}

std::map<ShardId, std::shared_ptr<const service::Publication>> Holdings::publications() const {
  std::map<ShardId, std::shared_ptr<const service::Publication>> all;
  for (const auto& [id, holding] : held_) {
    all.emplace(id, holding.shard ? holding.shard->latest() : nullptr);
  }
  return all;
}

std::string Holdings::problem() const {
  for (const auto& [id, holding] : held_) {
    if (!holding.why_not_opened.empty() && !(holding.shard && holding.shard->latest())) {
      return holding.why_not_opened;
    }
  }
  return {};
}

}  // namespace fleetpulse::shard
