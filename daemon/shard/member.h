#pragma once

#include <memory>

#include "daemon/service/engine.h"

namespace fleetpulse::shard {

/// The engine of `run --sharded`: it owns the shards that a Kafka consumer group gives it, and
/// answers for all. docs/sharding.md has the design. Throws ConfigError or state::StoreError.
std::unique_ptr<service::Engine> make_member(const service::EngineContext& context);

}  // namespace fleetpulse::shard
