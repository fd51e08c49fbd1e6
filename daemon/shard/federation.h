#pragma once

#include <map>
#include <memory>
#include <string>

#include "daemon/service/engine.h"
#include "daemon/shard/merge.h"

namespace fleetpulse::shard {

/// Answers for the whole fleet, from one member's view of it at the time of a question.
struct Federation {
  const Config& config;
  const Layout& layout;
  KeptMemo& memo;
  std::shared_ptr<const Site> site;
  std::string own_url;
  Snapshots own_shards;
  std::map<ShardId, std::string> owners;

  /// Forwards a question about one cluster to that cluster's owner. Answers any other from all
  /// shards merged, and lists those that are unreachable under `missing_shards`. Throws
  /// http::Problem.
  http::Response answer(const http::Call& call, const service::Engine::Asker& ask) const;

  /// The body of `/v1/shards`: each shard's owner and clusters.
  std::string describe() const;
};

}  // namespace fleetpulse::shard
