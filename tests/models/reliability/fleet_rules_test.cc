// The rules that turn records of nodes and jobs into verdicts and advice.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "models/reliability/capacity.h"
#include "models/reliability/maintenance.h"
#include "models/reliability/mtbi.h"
#include "models/reliability/mtbi_breakdown.h"
#include "models/reliability/node_assessment.h"
#include "models/reliability/slowdowns.h"
#include "models/reliability/spare_plan.h"

namespace fleetpulse::reliability {
namespace {

Time hour(int count) {
  return Time{} + count * kHour;
}

TimeRange hours(int from, int to) {
  return {hour(from), hour(to)};
}

/// Nodes `n0`, `n1`, ... of 8 GPUs in rack `r`, watched for 30 days.
ClusterNodes sound_nodes(int count) {
  ClusterNodes cluster{.watched = hours(0, 720)};
  for (int node = 0; node < count; ++node) {
    cluster.nodes["n" + std::to_string(node)] = {.latest = {.gpus = 8, .rack = "r"},
                                                 .watched = cluster.watched};
  }
  return cluster;
}

TEST(Downtime, WidensFromFaultedToBrokenToOutOfService) {
  const std::vector<Outage> outages{{hour(1), hour(1), hour(2)}, {hour(10), hour(10)}};
  const std::vector<Time> attempt_starts{hour(11)};
  const std::vector<NodeStatus> statuses{{hour(2), NodeState::kDown},
                                         {hour(3), NodeState::kDrained},
                                         {hour(4), NodeState::kUp},
                                         {hour(20), NodeState::kDrained}};
  Downtime downtime = downtime_of(outages, attempt_starts, statuses);
  EXPECT_EQ(downtime.faulted, (std::vector{hours(1, 2), hours(10, 11)}));
  EXPECT_EQ(downtime.broken, (std::vector{hours(1, 3), hours(10, 11)}));
  EXPECT_EQ(downtime.out_of_service,
            (std::vector<TimeRange>{hours(1, 4), hours(10, 11), {.from = hour(20)}}));
  downtime.end_at(hour(2));
  EXPECT_EQ(downtime.out_of_service, std::vector{hours(1, 2)});
}

TEST(Membership, EndsAtTheFirstMissedPollUnlessTheNodeStillTakesJobs) {
  NodeRecords nodes = sound_nodes(3).nodes;
  find_membership(nodes, {{"n0", hours(8, 9)}, {"n1", hours(1, 2)}, {"n2", hours(1, 2)}},
                  [](const std::string& node, Time) { return node == "n2"; });
  EXPECT_EQ(nodes["n0"].in_cluster.to, kDistantFuture);
  EXPECT_EQ(nodes["n1"].in_cluster.to, hour(3));
  EXPECT_EQ(nodes["n2"].in_cluster.to, kDistantFuture);
}

TEST(Failures, AreOneForAllTheSignsWhileANodeIsBroken) {
  ClusterNodes cluster = sound_nodes(1);
  NodeRecord& node = cluster.nodes["n0"];
  node.downtime.broken = {hours(1, 6)};
  node.failures = {{hour(1)}, {hour(5), Cause::kMemory}, {hour(9)}};
  find_failures(cluster, {}, {}, hour(10));
  ASSERT_EQ(node.failures.size(), 2);
  EXPECT_EQ(node.failures[0].time, hour(1));
  EXPECT_EQ(node.failures[0].cause, Cause::kMemory);
}

TEST(ALemon, HasOneGpuReplacedOnlyIfThatGpuHadMostOfItsFailures) {
  ClusterNodes cluster = sound_nodes(100);
  for (int failure = 0; failure < 6; ++failure) {
    cluster.nodes["n0"].failures.push_back({hour(failure), Cause::kGpu, "3"});
    cluster.nodes["n1"].failures.push_back(
        {hour(failure), Cause::kGpu, std::to_string(failure % 2)});
    cluster.nodes["n2"].failures.push_back({hour(failure), Cause::kPower, "", true});
  }
  const NodeAssessments nodes = assess_nodes("c", cluster, {}, hour(720));
  EXPECT_EQ(nodes.at("n0").action(), NodeAction::kReplaceGpu);
  EXPECT_EQ(nodes.at("n1").action(), NodeAction::kRepair);
  EXPECT_EQ(nodes.at("n2").action(), NodeAction::kNone);
  EXPECT_GT(nodes.at("n1").rank(), nodes.at("n2").rank());
  EXPECT_EQ(sum_failures("c", cluster, nodes).failures, 18);
}

TEST(JobDeaths, CountOnceForEachUserAndDay) {
  NodeAssessments nodes = assess_nodes("c", sound_nodes(10), {}, hour(720));
  JobDeathLog deaths{nodes};
  for (int job = 0; job < 12; ++job) {
    deaths.add("user" + std::to_string(job), hour(job), std::vector<std::string>{"n0"});
    deaths.add("array", hour(job), std::vector<std::string>{"n1"});
  }
  deaths.judge(1000, [](const std::string&) { return 100; });
  EXPECT_EQ(nodes.at("n0").action(), NodeAction::kDiagnose);
  EXPECT_EQ(nodes.at("n1").job_deaths.count, 1);
  EXPECT_FALSE(nodes.at("n1").kills_jobs);
}

TEST(AssumedWaste, IsCappedByHowLongTheAttemptRanAndPricedWhereThereIsAPrice) {
  Waste waste{.estimated_gpu_hours = assumed_loss_gpu_hours(60, kMinute, {})};
  Site site;
  site.hardware.add("h100", {.cost_per_gpu_hour = 2});
  site.hardware.add_price("h100", "", Time{kDay}, 3);
  Waste unpriced = waste;
  waste.price(site, "east", "H100", Time{});
  unpriced.price(site, "east", "a100", Time{});
  waste += unpriced;
  EXPECT_DOUBLE_EQ(waste.money.value(), 2);
  EXPECT_DOUBLE_EQ(waste.unpriced_gpu_hours, 1);
}

TEST(ADomain, IsExhaustedOnceItsLastSpareNodeIsOut) {
  ClusterNodes cluster = sound_nodes(3);
  const ClusterSpec spec{.racks = {{.name = "r"}}, .slice_gpus = 16};
  EXPECT_EQ(capacity_of("c", cluster, spec, {}, hour(1)).value().gpus[GpuUse::kSpare], 8);
  cluster.nodes["n0"].downtime.out_of_service = {hours(0, 2)};
  const Capacity capacity = capacity_of("c", cluster, spec, {}, hour(1)).value();
  EXPECT_EQ(capacity.gpus[GpuUse::kDown], 8);
  EXPECT_EQ(capacity.exhausted_domains, 1);
  EXPECT_EQ(capacity.broken_domains, 0);
}

TEST(AnMtbiTarget, IsUnclearWhileTheIntervalHoldsIt) {
  EXPECT_EQ(against_target(mtbi(10'000, 100), 50), TargetVerdict::kMet);
  EXPECT_EQ(against_target(mtbi(10'000, 100), 110), TargetVerdict::kUnclear);
  EXPECT_EQ(against_target(mtbi(10'000, 100), 200), TargetVerdict::kMissed);
  EXPECT_EQ(against_target(mtbi(0, 0), 50), std::nullopt);
}

TEST(ALocalRecovery, SavesWhatJobsOfItsSizeLoseFromACheckpoint) {
  std::vector<InfrastructureStop> stops(3, {.gpus = 8, .size_band = 8, .cost_gpu_hours = 16});
  stops.push_back({.gpus = 64, .size_band = 64, .cost_gpu_hours = 6400});
  EXPECT_EQ(compare_recoveries(stops).saved_gpu_hours, std::nullopt);
  stops.push_back({.gpus = 8, .size_band = 8, .is_local = true, .cost_gpu_hours = 1});
  EXPECT_EQ(compare_recoveries(stops).saved_gpu_hours, 15);
}

TEST(ASlowdown, IsJudgedByTheJobsOwnPastBeforeItsWorkload) {
  EXPECT_EQ(slowdown_of(2, 1, 0.1).value().speed_ratio, 0.5);
  EXPECT_EQ(slowdown_of(1, 1, 0.1).value().basis, RateBasis::kWorkload);
  EXPECT_FALSE(slowdown_of(4, 3, std::nullopt));
}

TEST(ASparePlan, NeedsTwentyOutagesThatEnded) {
  ClusterNodes cluster = sound_nodes(20);
  const auto plan = [&] {
    ObservedFleet fleet;
    fleet.add(cluster, {}, "");
    return plan_spares(fleet, {});
  };
  EXPECT_THAT(plan().notes, testing::ElementsAre(testing::EndsWith("there are 0 in 30 days")));
  for (auto& [name, node] : cluster.nodes) {
    node.downtime.broken = {hours(0, 72)};
  }
  EXPECT_EQ(plan().observed.value().spare_nodes, 20);
}

TEST(MaintenanceOfAPod, CostsTheGpusOfTheNodesThatWereOutForJustThatTime) {
  ClusterNodes cluster = sound_nodes(2);
  cluster.nodes["n0"].downtime.out_of_service = {hours(1, 3)};
  cluster.nodes["n1"].downtime.out_of_service = {hours(1, 9)};
  const std::vector<NodeEvent> work{{.time = hour(3), .pod = "p", .duration = 2 * kHour}};
  EXPECT_EQ(maintenance_rows("c", work, cluster, {}).at(0).gpu_hours, 16);
}

}  // namespace
}  // namespace fleetpulse::reliability
