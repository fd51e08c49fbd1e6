#pragma once

#include <map>
#include <memory>
#include <string>

#include "daemon/service/engine.h"
#include "daemon/shard/merge.h"

namespace fleetpulse::shard {

/// What one member knows of the fleet at the moment of a question.
struct Federation {
  const Config& config;
  const Layout& layout;
  std::shared_ptr<const Site> site;
  std::string own_url;
  Snapshots own_shards;
  std::map<ShardId, std::string> owners;

  /// A question about one cluster is forwarded to its owner. Any other is put to all shards merged,
  /// and if some cannot be had, its answer lists them under `missing_shards`. Throws http::Problem.
  http::Response answer(const http::Call& call, const service::Engine::Asker& ask) const;

  /// The body of `/v1/shards`: each shard's owner and clusters.
  std::string describe() const;
};

}  // namespace fleetpulse::shard
