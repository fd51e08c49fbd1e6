#pragma once

// The messages between a LeaseServer and its clients, in the store's own encoding. Decoding throws
// state::StoreError.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "daemon/shard/merge.h"

namespace fleetpulse::shard {

inline constexpr const char* kLeasePath = "/v1/shards/lease";
inline constexpr const char* kReadPath = "/v1/shards/read";
inline constexpr const char* kReleasePath = "/v1/shards/release";

/// A member's shards at one moment, pinned so that another member can read them.
struct Lease {
  std::int64_t id = 0;
  std::map<ShardId, state::Snapshot> shards;  ///< Only `now` and `clusters` are set.
};

/// With `only_cluster`, the running attempts of all other clusters are left out.
std::string encode_lease(std::int64_t id, const Snapshots& shards,
                         const std::optional<std::string>& only_cluster);
/// Throws if the lease is from a release with another kFoldVersion, whose rows would be misread.
Lease decode_lease(std::string_view bytes);

/// Asks for the first rows in [from, to).
struct PageRequest {
  std::int64_t lease = 0;
  ShardId shard;
  std::string from;
  std::string to;
  std::int64_t max_rows = 1;
};

struct Page {
  std::vector<std::string> keys;
  std::vector<std::string> values;
  bool has_more = false;
};

std::string encode(const PageRequest& wanted);
std::string encode(const Page& page);
PageRequest decode_page_request(std::string_view bytes);
Page decode_page(std::string_view bytes);

}  // namespace fleetpulse::shard
