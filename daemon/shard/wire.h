#pragma once

// What members say to each other, in the store's own encoding. Reading throws state::StoreError.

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

/// A member's shards as they stood at one moment, held so that another can read them.
struct Lease {
  std::int64_t id = 0;
  std::map<ShardId, state::Snapshot> shards;  ///< Each with its `now` and `clusters` alone.
};

/// With `only_cluster`, the running attempts of all others are left out.
std::string encode_lease(std::int64_t id, const Snapshots& shards,
                         const std::optional<std::string>& only_cluster);
/// Refuses one from a release that derives other rows, which would be misread.
Lease decode_lease(std::string_view bytes);

/// Asks for the first rows in [from, to).
struct PageRequest {
  std::int64_t lease = 0;
  ShardId shard = 0;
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
