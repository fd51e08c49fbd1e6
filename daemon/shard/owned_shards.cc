#include "daemon/shard/owned_shards.h"

#include <thread>
#include <vector>

#include "base/threads/pause.h"

namespace fleetpulse::shard {
namespace {

/// How long the shared topic may name another owner before a shard is reopened. A replaced member
/// can announce itself late, which fences the rightful owner, and an idle owner would never notice.
constexpr Duration kMaxUnconfirmed{30'000};

}  // namespace

void OwnedShards::follow(const std::set<ShardId>& assigned,
                         const std::map<ShardId, std::string>* owners) {
  const Timer::time_point now = Timer::now();
  for (const ShardId id : assigned) {
    Slot& slot = slots_[id];
    if (!slot.shard || !slot.shard->latest() || owners == nullptr ||
        (owners->contains(id) && owners->at(id) == own_url_)) {
      slot.confirmed_at = now;
    }
    if (slot.shard && (slot.shard->has_failed() || now - slot.confirmed_at > kMaxUnconfirmed)) {
      slot = {.open_at = now + kRetryPause, .why_not_opened = slot.shard->why_not_opened()};
    }
    if (!slot.shard && now >= slot.open_at) {
      slot.shard = open_(id);
    }
  }
}

void OwnedShards::release(const std::set<ShardId>& shards) {
  std::vector<std::jthread> closing;
  for (const ShardId id : shards) {
    if (auto slot = slots_.extract(id)) {
      closing.emplace_back([shard = std::move(slot.mapped().shard)]() mutable { shard.reset(); });
    }
  }
}

void OwnedShards::change_site(const Site& site) {
  for (const auto& [id, slot] : slots_) {
    if (slot.shard) {
      slot.shard->change_site(site);
    }
  }
}

std::map<ShardId, std::shared_ptr<const service::Publication>> OwnedShards::publications() const {
  std::map<ShardId, std::shared_ptr<const service::Publication>> all;
  for (const auto& [id, slot] : slots_) {
    all.emplace(id, slot.shard ? slot.shard->latest() : nullptr);
  }
  return all;
}

std::string OwnedShards::problem() const {
  for (const auto& [id, slot] : slots_) {
    if (!slot.why_not_opened.empty() && !(slot.shard && slot.shard->latest())) {
      return slot.why_not_opened;
    }
  }
  return {};
}

}  // namespace fleetpulse::shard
