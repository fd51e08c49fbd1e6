#include "state/tables/node_uses.h"

#include <fmt/core.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <set>

#include "tests/support/driver.h"

namespace fleetpulse::state {
namespace {

/// The job, when it took the node, and when it ended.
using Stay = std::tuple<std::string, Time, Time>;

std::int64_t rows_by_node(const View& view) {
  std::int64_t rows = 0;
  kStartsByNode.scan_keys(view, kStartsByNode.under(kDefaultCluster), [&](auto...) { ++rows; });
  return rows;
}

/// Wide and narrow attempts on names that are padded, unpadded, suffixed and without digits.
Story overlapping_attempts(std::mt19937_64& random) {
  const auto hostlist = [&] {
    const auto first = random() % 200;
    const auto last = first + random() % 300;
    return fmt::format("n[{0}-{1}],n[{0:02}-{1}],r[1-2]g[{0:04}-{1}]-ib,head", first, last);
  };
  Story story;
  for (int job = 0; job < 8; ++job) {
    const auto start = random() % 100;
    story.push_back(fmt::format("{} job.started job=j{} gpus=8 nodes={}", start, job, hostlist()));
    story.push_back(
        fmt::format("{} job.resumed job=j{} step=0 nodes={}", start + 5, job, hostlist()));
    if (job % 3 != 0) {
      story.push_back(fmt::format("{} job.ended job=j{} state=completed", start + 50, job));
    }
  }
  std::ranges::shuffle(story, random);
  return story;
}

std::map<std::string, std::set<Stay>> stays_in_accounts(const View& view) {
  std::map<std::string, std::set<Stay>> stays;
  kAccounts.scan(view, kAccounts.under(kDefaultCluster),
                 [&](Name job, AttemptIndex, const goodput::Account& account) {
                   std::set<std::string> held;
                   for (const goodput::Placement& placement : account.attempt.placements) {
                     for (const std::string& node : placement.nodes) {
                       if (held.insert(node).second) {
                         stays[node].emplace(job, placement.from, account.attempt.end_time());
                       }
                     }
                   }
                 });
  return stays;
}

void expect_stays(const View& view, const std::string& node, const std::set<Stay>& expected) {
  std::set<Stay> stays;
  visit_attempts_on(view, kDefaultCluster, node, kDistantPast,
                    [&](Time end, Name job, AttemptIndex, NodeUse use) {
                      return stays.emplace(job, use.joined, end).second;
                    });
  ASSERT_EQ(stays, expected) << node;
  Time first_later = kDistantFuture;
  for (const auto& [job, joined, end] : expected) {
    first_later = joined >= at_minute(50) ? std::min(first_later, joined) : first_later;
  }
  ASSERT_EQ(first_start_on(view, kDefaultCluster, node, at_minute(50)), first_later) << node;
}

TEST(NodeUses, AreThoseOfTheAccountsInAnyOrder) {
  for (unsigned seed = 0; seed < 4; ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    std::mt19937_64 random(seed);
    Driver driver;
    for (const std::string& line : overlapping_attempts(random)) {
      driver.tell({line}).pipeline().publish();
    }
    const View& view = driver.store().view();
    std::map<std::string, Time> firsts;
    for (const auto& [node, stays] : stays_in_accounts(view)) {
      expect_stays(view, node, stays);
      firsts[node] = std::get<1>(
          std::ranges::min(stays, {}, [](const Stay& stay) { return std::get<1>(stay); }));
    }
    EXPECT_GT(firsts.size(), 500);
    EXPECT_EQ(first_starts(view, kDefaultCluster), firsts);
    EXPECT_EQ(first_starts(view, kDefaultCluster, 300).size(), 300);
    expect_stays(view, "n005", {});
  }
}

TEST(NodeUses, OfAHostlistTakeARowForEachBlockAndStillFindTheBlame) {
  const Story story{"0 job.started gpus=80000 nodes=n[00000-09999]",
                    "59 gpu.fault node=n04217 xid=79", "60 job.ended state=failed"};
  expect_story(story, R"({"interruptions": {"infrastructure": 1}})");
  Driver driver;
  driver.tell(story).pipeline().publish();
  EXPECT_EQ(rows_by_node(driver.store().view()), 0);
}

TEST(NodeUses, OfAnExpiredWideJobLeaveEachNodesFirstStart) {
  Driver driver;
  driver.tell({"60 job.ended started=10 state=completed gpus=8 nodes=n[1-300]",
               "144000 job.submitted job=later"});
  driver.pipeline().publish();
  const std::map before = first_starts(driver.store().view(), kDefaultCluster);
  while (driver.pipeline().expire(40 * kDay, kDistantFuture)) {
  }
  driver.pipeline().rebuild();
  EXPECT_EQ(before.size(), 300);
  EXPECT_FALSE(has_rows(driver.store().view(), kStartsByBlock.under(kDefaultCluster)));
  EXPECT_EQ(first_starts(driver.store().view(), kDefaultCluster), before);
}

}  // namespace
}  // namespace fleetpulse::state
