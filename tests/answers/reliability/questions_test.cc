#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <sstream>

#include "answers/jobs/jobs.h"
#include "answers/question.h"
#include "answers/reliability/checkpoint_plan.h"
#include "answers/reliability/mtbi.h"
#include "answers/reliability/nodes.h"
#include "state/tables/node_uses.h"
#include "state/tables/schema.h"
#include "tests/support/driver.h"
#include "tests/support/untidy_events.h"

namespace fleetpulse::state {
namespace {

using reliability::Cause;
using std::to_string;
using testing::ElementsAre;

const answers::Selection kEverything;

std::shared_ptr<const Snapshot> after(const Story& story, Site site = {},
                                      std::optional<Time> now = {}) {
  return Driver{std::move(site)}.tell(story).pipeline().publish(now);
}

std::string ask(const Snapshot& snapshot, std::string_view path, http::Fields parameters = {}) {
  return answers::question_at(path).answer.as_json(
      {snapshot, http::Parameters{std::move(parameters)}});
}

/// A line of a story.
template <class... Words>
std::string line(double minute, const Words&... words) {
  std::ostringstream text;
  text << std::fixed << minute << ' ';
  (text << ... << words);
  return text.str();
}

/// The bytes of the tables that questions about reliability read.
std::map<std::string, std::string> indexes_of(const Snapshot& snapshot) {
  std::map<std::string, std::string> rows;
  for (const auto& [from, to] :
       {kInterruptions.under(kDefaultCluster), kStartsByNode.under(kDefaultCluster),
        kDailyTotalsBySize.under(kDefaultCluster), kMaintenance.under(kDefaultCluster),
        kNodeStatuses.under(kDefaultCluster)}) {
    snapshot.store.scan(from, to, [&](std::string_view key, std::string_view value) {
      return rows.emplace(key, value).second;
    });
  }
  return rows;
}

/// Returns how many jobs had costs to compare.
std::size_t expect_costs_as_each_job_has_them(const Snapshot& snapshot) {
  using Costs = std::map<std::string, std::vector<std::array<goodput::GpuTime, 10>>>;
  Costs indexed;
  answers::visit_interruptions(
      snapshot, kDefaultCluster, {},
      [&](const answers::JobInterruption& row) { indexed[row.job].push_back(row.cost.values); });
  Costs expected;
  for (const answers::JobSummary& job : answers::list_jobs(snapshot, {}).jobs) {
    if (job.state == answers::JobState::kRunning || job.state == answers::JobState::kSilent) {
      indexed.erase(job.job);  // Its time since the last mark depends on now, and is not stored.
      continue;
    }
    const std::optional detail = answers::find_job(snapshot, job.cluster, job.job);
    for (const answers::InterruptionDetail& each : detail->interruptions) {
      expected[job.job].push_back(each.cost.values);
    }
  }
  for (Costs* costs : {&indexed, &expected}) {
    for (auto& [job, list] : *costs) {
      std::ranges::sort(list);
    }
  }
  EXPECT_TRUE(indexed == expected);
  return expected.size();
}

TEST(TheIndexes, DependOnTheSetOfEventsAlone) {
  const char* const wanted = std::getenv("FLEETPULSE_SEEDS");  // NOLINT(concurrency-mt-unsafe)
  std::size_t jobs_compared = 0;
  for (int seed = 0; seed < (wanted != nullptr ? std::stoi(wanted) : 30) && !HasFailure(); ++seed) {
    SCOPED_TRACE("seed " + to_string(seed));
    std::mt19937_64 random(seed);
    std::vector<Event> events = untidy_events(random);
    std::ranges::stable_sort(events, {}, time_of);
    const auto at_once = Driver{}.add(events).pipeline().publish();
    jobs_compared += expect_costs_as_each_job_has_them(*at_once);
    for (const std::size_t batch : {2, 25}) {
      Driver driver;
      for (const Event& event : events) {
        if (driver.add({event}); random() % batch == 0) {
          driver.pipeline().publish();
        }
      }
      EXPECT_TRUE(indexes_of(*driver.pipeline().publish()) == indexes_of(*at_once)) << batch;
      std::ranges::shuffle(events, random);
    }
  }
  EXPECT_GT(jobs_compared, 0);
}

TEST(AnIncident, HasItsFaultItsCostAndTheTimeToResume) {
  Site site;
  site.hardware.add("h100", {.cost_per_gpu_hour = 2});
  const auto snapshot =
      after({"0 job.started gpus=60 hardware=H100 nodes=n[1-2]", "5 job.resumed step=0",
             "15 job.checkpoint step=100 duration_s=0", "35 job.progress step=300",
             "36 gpu.fault node=n2 xid=79", "38 job.ended state=node_fail", "50 job.started",
             "54 job.resumed step=100"},
            site);
  expect_json_includes(ask(*snapshot, "/v1/incidents"),
                       R"({"by_cause": [{"cause": "pcie", "count": 1}], "incidents": [{
      "scope": "node", "hostlist": "n2", "fault": {"xid": 79}, "time_to_resume_s": 960,
      "cost": {"gpu_hours": 27, "money": 54, "lost_gpu_hours": 20, "recovery_gpu_hours": 3,
               "startup_gpu_hours": 4, "estimated_gpu_hours": 0},
      "jobs": [{"job": "train", "recovery": "checkpoint", "hardware": "h100"}]}]})");
}

TEST(AnIncident, IsOneForAllTheJobsOfARackAndIsHeldAgainstNoNode) {
  Story story{"0 node.state node=n0 state=up"};
  for (int node = 0; node < 4; ++node) {
    story.push_back(line(60, "gpu.fault rack=r1 category=power node=n", node));
    story.push_back(
        line(61, "job.ended state=failed started=0 gpus=6 job=", node, " nodes=n", node));
  }
  const auto snapshot = after(story);
  expect_json_includes(ask(*snapshot, "/v1/incidents"),
                       R"({"incidents": [{"scope": "rack", "rack": "r1", "hostlist": "n[0-3]",
      "interruptions": 4, "time_to_resume_s": null,
      "cost": {"estimated_gpu_hours": 14, "money": null}}]})");
  const reliability::NodeAssessment node = answers::rank_nodes(*snapshot, kEverything).nodes.at(0);
  EXPECT_EQ(node.exposure.failures, 0);
  EXPECT_EQ(node.shared_failures, 1);
}

TEST(Llama3sTable, GivesItsMtbiAndCauses) {
  // As published; then as Xids and categories. SRAM is memory, and a NIC is network.
  const std::vector<std::pair<int, std::string>> table{
      {148, "xid=62"},          {72, "xid=48"},          {54, ""},
      {35, "category=network"}, {32, "category=host"},   {19, "xid=140"},
      {17, "xid=119"},          {7, "category=network"}, {7, "watchdog"},
      {6, "category=gpu"},      {6, "category=thermal"}, {16, "category=other"},
      {47, "planned"}};
  constexpr double kMinutesEach = 54 * 24 * 60 / 466.;
  const std::map<std::string, std::string> without_fault{
      {"", "failed"}, {"watchdog", "unknown"}, {"planned", "maintenance"}};
  Story story;
  double stops = 0;
  for (const auto& [count, fault] : table) {
    for (int each = 0; each < count; ++each) {
      const double end = ++stops * kMinutesEach;
      story.push_back(line(end - kMinutesEach, "job.started gpus=16384 nodes=n[1-2]"));
      if (without_fault.contains(fault)) {
        story.push_back(line(end, "job.ended state=", without_fault.at(fault)));
      } else {
        story.push_back(line(end - 1, "gpu.fault node=n1 ", fault));
        story.push_back(line(end, "job.ended state=failed"));
      }
    }
  }
  const auto snapshot = after(story);
  const goodput::Totals totals = answers::report(*snapshot, {}).figures.totals;
  EXPECT_EQ(totals.planned_stops, 47);
  EXPECT_NEAR(goodput::to_gpu_hours(totals.allocated) / static_cast<double>(totals.interruptions()),
              50'677, 0.5);
  std::vector<std::string> causes;
  const std::vector clusters = answers::mtbi_by_cluster(*snapshot, kEverything);
  for (const reliability::MtbiRow& row :
       clusters.at(0).breakdown.rows[reliability::Breakdown::kCause]) {
    causes.push_back(row.key + " " + to_string(row.interruptions));
  }
  EXPECT_THAT(causes, ElementsAre("gpu 154", "memory 91", "software 54", "network 42", "host 32",
                                  "driver 17", "other 16", "unknown 7", "thermal 6"));
  EXPECT_EQ(answers::list_incidents(*snapshot, kEverything).by_cause.at(0).cause, Cause::kGpu);
}

TEST(ANode, IsFlaggedWhenManyUsersJobsDieOnItButNotForOneUsersBrokenArray) {
  Story story;
  for (int job = 0; job < 1200; ++job) {
    const int node = job % 40;
    const bool dies = node < 2 || job % 97 == 0;
    story.push_back(line(job + 1, "job.ended gpus=8 started=", job, " job=", job, " nodes=n", node,
                         " user=u", node == 1 ? 0 : job % 7,
                         dies ? " state=failed" : " state=completed"));
  }
  const answers::NodeRanking ranking = answers::rank_nodes(*after(story), kEverything);
  EXPECT_THAT(ranking.clusters.at(0).lemons, ElementsAre("n0"));
  EXPECT_EQ(ranking.nodes.at(0).action(), reliability::NodeAction::kDiagnose);
}

TEST(ANode, WhoseOneGpuKeepsFailingHasItReplacedAndItsDriverCharged) {
  Story story;
  for (int node = 0; node < 50; ++node) {
    story.push_back(line(0, "node.state state=up gpus=8 driver=old node=n", node));
  }
  story.emplace_back("1440 node.state state=up driver=new node=n7");
  for (int day = 2; day <= 6; ++day) {
    story.push_back(line(day * 1440, "gpu.fault node=n7 gpu=3 xid=48"));
    story.push_back(line(day * 1440 + 1, "gpu.fault node=n7 gpu=3 xid=95"));
    story.push_back(line(day * 1440 + 2, "node.state node=n7 state=down"));
    story.push_back(line(day * 1440 + 144, "node.state node=n7 state=up"));
  }
  const auto snapshot = after(story);
  expect_json_includes(ask(*snapshot, "/v1/nodes"), R"({
      "clusters": [{"nodes": 50, "hostlist": "n7"}],
      "nodes": [{"failures": 5, "days_in_service": 5.6, "advice": "drain it and replace GPU 3"}]})");
  expect_json_includes(ask(*snapshot, "/v1/mtbi"),
                       R"({
      "clusters": [{"by_firmware": [], "by_driver": [
          {"key": "new", "failures": 5, "node_days": 4.6}, {"key": "old", "failures": 0}]}]})");
}

/// Ten steps a report, at `minutes_each` until minute 120 and at `later_minutes_each` until 240.
void add_training(Story& story, const std::string& job, double minutes_each,
                  double later_minutes_each) {
  story.push_back(line(0, "job.resumed step=0 gpus=100 batch_size=6 hardware=h100 job=", job));
  int step = 0;
  double minute = minutes_each;
  while (minute <= 240) {
    story.push_back(line(minute, "job.progress job=", job, " step=", step += 10));
    minute += minute < 120 ? minutes_each : later_minutes_each;
  }
}

TEST(RunningJobs, AreFoundHungOrSlowAgainstThemselvesOrTheirWorkload) {
  Story story{"1 job.started job=born-slow workload=w"};
  add_training(story, "sound", 1, 1.25);
  add_training(story, "hung", 1, 1000);
  add_training(story, "slowed", 1, 1.5);
  add_training(story, "born-slow", 2, 2);
  for (int earlier = 0; earlier < 3; ++earlier) {
    story.push_back(line(0, "job.ended started=-9 state=completed throughput=1 workload=w gpus=100",
                         " batch_size=6 hardware=h100 job=", earlier));
  }
  expect_json_includes(ask(*after(story), "/v1/stragglers"),
                       R"({"jobs": [
      {"job": "hung", "trouble": "hung", "burning_gpus": 100, "burned_gpu_hours": 200},
      {"job": "born-slow", "trouble": "slow", "basis": "workload", "speed_ratio": 0.5},
      {"job": "slowed", "trouble": "slow", "basis": "own", "speed_ratio": 0.6666667}]})");
}

TEST(Domains, CountTheirSparesAndSayWhenASliceNoLongerFits) {
  Site site;
  ClusterSpec& spec = site.clusters["default"] = {.slice_gpus = 16};
  for (const std::string rack : {"a", "b", "c", "d"}) {
    spec.racks.push_back({.name = rack, .gpus = 24, .nodes = {rack + "1", rack + "2", rack + "3"}});
  }
  const auto snapshot =
      after({"0 job.started gpus=32 nodes=a[1-2],b[1-2]", "1 node.state node=b3 state=drained",
             "1 gpu.fault node=c1", "2 node.state node=c2 state=down"},
            site);
  expect_json_includes(ask(*snapshot, "/v1/spares", {{"limit", "2"}}),
                       R"({
      "clusters": [{"gpus": {"allocated": 32, "idle": 24, "spare": 16, "down": 24},
      "broken_domains": 1, "exhausted_domains": 1, "spare_racks": 1, "domains": [
          {"rack": "c", "can_form_slice": false, "nodes_down": "c[1-2]"},
          {"rack": "b", "can_form_slice": true, "spare_gpus_left": 0}]}]})");
}

TEST(Maintenance, HasItsPercentilesAndTheGpusOfTheNodesThatItDrained) {
  Story story;
  for (int hours = 1; hours <= 10; ++hours) {
    const int end = hours * 1440;
    story.push_back(line(end - hours * 60, "node.state node=n1 gpus=4 state=drained"));
    story.push_back(line(end, "node.state node=n1 state=up"));
    story.push_back(line(end, "node.maintenance pod=p kind=firmware duration_s=", hours * 3600));
  }
  story.emplace_back("9 node.maintenance pod=q kind=optics duration_s=60");
  expect_json_includes(
      ask(*after(story), "/v1/maintenance"),
      R"({"by_kind": [{"kind": "firmware", "p50_s": 18000, "p90_s": 32400, "gpu_hours": 220},
                      {"kind": "optics", "p90_s": null, "gpu_hours": null}]})");
}

TEST(ARunningJob, IsToldWhatABetterIntervalWouldSave) {
  Story story{"0 job.ended job=old started=-600 gpus=1000 state=node_fail",
              "0 job.resumed step=0 gpus=1000"};
  for (int saved = 1; saved <= 4; ++saved) {
    story.push_back(line(saved * 150, "job.checkpoint duration_s=60 step=", saved));
  }
  const answers::CheckpointAdvice advice =
      answers::plan_checkpoints(*after(story), kEverything, {}).jobs.at(0);
  EXPECT_DOUBLE_EQ(advice.model.mtbf_s, 20 * 3600);
  EXPECT_EQ(advice.interval_s, 149 * 60);
  // To first order, the waste is write / interval + interval / 2 MTBF: 6.9% now, and 4.1% at best.
  EXPECT_NEAR(advice.saving_gpu_hours_per_day, 0.028 * 24'000, 30);
}

}  // namespace
}  // namespace fleetpulse::state
