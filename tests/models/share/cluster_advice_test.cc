#include "models/share/cluster_advice.h"

#include <gtest/gtest.h>

#include "tests/models/share/fixtures.h"

namespace fleetpulse::share {
namespace {

/// Two nodes of 8 GPUs, of different hardware.
class ClusterAdviceTest : public testing::Test {
 protected:
  void wait(const std::string& job, const std::string& hardware) {
    cluster.waiting.push_back({{job, {.hardware = hardware, .gpus = 8}, kMarch - kMinute}});
  }

  QueueAdvice advice() const {
    const BudgetTree tree{{}, "east", 1, {{"a", 1}, {"b", 1}}};
    QueueAdvice result;
    advise_cluster(cluster, Ledger{tree, kDay}, {}, 100, result);
    return result;
  }

  ClusterState cluster{.name = "east",
                       .now = kMarch,
                       .gpus = 16,
                       .nodes = {{"n1", {"old", 8}}, {"n2", {"new", 8}}},
                       .lists_every_node = true};
};

TEST_F(ClusterAdviceTest, HardwareMakesPoolsOnlyIfEveryJobNamesItsOwn) {
  wait("first", "new");
  wait("second", "new");
  ASSERT_EQ(advice().pools.size(), 2);
  EXPECT_EQ(advice().jobs.at(1).starts_now, false);

  wait("third", "");
  ASSERT_EQ(advice().pools.size(), 1);
  EXPECT_EQ(advice().jobs.at(1).starts_now, true);
}

TEST_F(ClusterAdviceTest, ANodeDrainsAtTheMinimumRuntimeOfItsJobUnlessThatHangs) {
  const goodput::Attempt attempt{.start = kMarch - kHour,
                                 .descriptors = {.min_runtime_s = 7200},
                                 .sizes = {{.gpus = 8}},
                                 .placements = {{.nodes = {"n1"}}}};
  cluster.running.push_back({"job", &attempt});
  cluster.last_saved = [&](const ClusterState::Allocated&) { return attempt.start; };
  cluster.nodes["n1"].is_out = true;
  EXPECT_EQ(advice().drains.at(0).jobs, std::vector<std::string>{"job"});
  EXPECT_EQ(advice().drains.at(0).drain_at, kMarch + kHour);

  cluster.running[0].is_hung = true;
  EXPECT_EQ(advice().drains.at(0).drain_at, kMarch);
}

TEST_F(ClusterAdviceTest, AJobThatStartsHidesNoRunningJobFromALaterPreemption) {
  const goodput::Attempt attempt{.start = kMarch - 2 * kDay,
                                 .descriptors = {.team = "a"},
                                 .sizes = {{.gpus = 12}},
                                 .placements = {{}}};
  cluster.running.push_back({"over budget", &attempt});
  cluster.last_saved = [&](const ClusterState::Allocated&) { return attempt.start; };
  cluster.waiting.push_back({{"fits", {.gpus = 2, .team = "b"}, kMarch - 2 * kMinute}});
  cluster.waiting.push_back({{"needs room", {.gpus = 6, .team = "b"}, kMarch - kMinute}});

  const QueuedJob second = advice().jobs.at(1);
  EXPECT_EQ(second.subject.job, "needs room");
  EXPECT_EQ(second.preempts, std::vector<std::string>{"over budget"});
}

}  // namespace
}  // namespace fleetpulse::share
