#pragma once

#include <optional>
#include <string>

#include "connectors/http/client.h"
#include "daemon/shard/merge.h"

namespace fleetpulse::shard {

/// Leases the shards of the member at `url`, as snapshots that read their rows from that member.
/// The lease ends when the last snapshot is destroyed. With `only_cluster`, the snapshots can
/// answer only questions about that cluster.
///
/// Throws `std::runtime_error` if the member does not answer within a few seconds. A read that
/// fails later throws an http::Problem that says to try again.
Snapshots lease_shards(const std::string& url, const http::Credentials& credentials,
                       const std::optional<std::string>& only_cluster);

}  // namespace fleetpulse::shard
