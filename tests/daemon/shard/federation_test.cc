#include "daemon/shard/federation.h"

#include <gtest/gtest.h>

namespace fleetpulse::shard {
namespace {

TEST(AFederation, ListsEachShardsOwnerAndClusters) {
  Config config;
  config.kafka.brokers = "unused";
  config.sharding.shards = 2;
  const Layout layout{config};
  const auto own = std::make_shared<state::Snapshot>();
  own->clusters.try_emplace("east");
  const Federation fleet{
      config, layout, nullptr, "http://me", {{kFirstShard, own}}, {{kFirstShard, "http://me"}}};
  EXPECT_EQ(
      fleet.describe(),
      R"({"member":"http://me","shards":[)"
      R"({"shard":0,"owner":"http://me","problem":null,"is_served":true,"clusters":["east"]},)"
      R"({"shard":1,"owner":null,"problem":null,"is_served":false,"clusters":null}]})"
      "\n");
}

}  // namespace
}  // namespace fleetpulse::shard
