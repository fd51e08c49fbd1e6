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
  KeptMemo memo;
  const Federation fleet{config,
                         layout,
                         memo,
                         nullptr,
                         "http://me",
                         {{kFirstShard, own}},
                         {{kFirstShard, "http://me"}}};
  EXPECT_EQ(
      fleet.describe(),
      R"({"member":"http://me","shards":[)"
      R"({"shard":0,"owner":"http://me","problem":null,"is_served":true,"clusters":["east"]},)"
      R"({"shard":1,"owner":null,"problem":null,"is_served":false,"clusters":null}]})"
      "\n");
}

TEST(AFederation, KeepsWhatItLearnedUntilTheSiteHistoryOrShardsChange) {
  Config config;
  config.kafka.brokers = "unused";
  config.sharding.shards = 2;
  const Layout layout{config};
  const auto own = std::make_shared<state::Snapshot>();
  KeptMemo memo;
  Federation fleet{config,
                   layout,
                   memo,
                   std::make_shared<Site>(),
                   "http://me",
                   {{kFirstShard, own}},
                   {{kFirstShard, "http://me"}}};
  const auto memo_of_a_question = [&] {
    std::shared_ptr<state::Memo> seen;
    fleet.answer({.parameters = http::Parameters{}},
                 [&](const state::Snapshot& snapshot, const auto&) {
                   seen = snapshot.memo;
                   return "{}";
                 });
    return seen;
  };
  const auto first = memo_of_a_question();
  EXPECT_EQ(memo_of_a_question(), first);
  fleet.site = std::make_shared<Site>();
  const auto second = memo_of_a_question();
  EXPECT_NE(second, first);
  ++own->counters.events[kHistoryChangeType];
  const auto third = memo_of_a_question();
  EXPECT_NE(third, second);
  fleet.owners.clear();
  EXPECT_NE(memo_of_a_question(), third);
}

}  // namespace
}  // namespace fleetpulse::shard
