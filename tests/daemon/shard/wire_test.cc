#include "daemon/shard/wire.h"

#include <gtest/gtest.h>

namespace fleetpulse::shard {
namespace {

TEST(ALease, FromAnotherReleaseIsRefused) {
  std::string bytes = encode_lease(7, {}, std::nullopt);
  EXPECT_EQ(decode_lease(bytes).id, 7);
  bytes.front() += 2;  // The next version.
  EXPECT_THROW(decode_lease(bytes), state::StoreError);
}

TEST(APageRequest, HoldsItsShardAsAVarint) {
  EXPECT_EQ(encode(PageRequest{.shard = ShardId{3}}), "\x04\x06");
  EXPECT_EQ(decode_page_request("\x04\x06").shard, ShardId{3});
}

}  // namespace
}  // namespace fleetpulse::shard
