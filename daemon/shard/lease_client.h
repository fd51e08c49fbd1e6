#pragma once

#include <optional>
#include <string>

#include "daemon/http/client.h"
#include "daemon/shard/merge.h"

namespace fleetpulse::shard {

/// The shards that the member at `url` owns, as snapshots whose reads go to it. Its lease ends with
/// the last of them. With `only_cluster`, they are good for questions about that cluster alone.
///
/// Throws `std::runtime_error` if it does not answer within a few seconds. A read that fails later
/// throws an http::Problem that says to try again.
Snapshots lease_shards(const std::string& url, const http::Credentials& credentials,
                       const std::optional<std::string>& only_cluster);

}  // namespace fleetpulse::shard
