#include "state/fold/admission.h"

#include <fmt/core.h>
#include <gtest/gtest.h>

#include "daemon/ingest/ingester.h"
#include "tests/faults/noon.h"
#include "tests/support/scratch_folder.h"

namespace fleetpulse::state {
namespace {

Event job_event(const char* cluster, const char* job, JobEventType type, Time time = kNoon,
                const Descriptors& descriptors = {.gpus = 8}) {
  return {cluster, JobMessage{job,
                              {.type = type,
                               .time = time,
                               .descriptors = std::make_shared<const Descriptors>(descriptors)}}};
}

Event start(const char* cluster, const Descriptors& descriptors) {
  return job_event(cluster, "job", JobEventType::kStarted, kNoon, descriptors);
}

std::string line(const char* type, const char* job, const char* nodes = "n1", int second = 0) {
  return fmt::format(
      R"({{"type": "job.{}", "job": "{}", "nodes": "{}", "time": "{}", "gpus": 8, "state": "failed"}})",
      type, job, nodes, format_time(kNoon + std::chrono::seconds{second}));
}

class AdmissionTest : public testing::Test {
 protected:
  /// Empty if the event is admitted.
  std::string refused_field(const Event& event) {
    return admission->admit(event, site).value_or(Rejection{}).field;
  }

  void fold(std::initializer_list<Event> events) {
    for (const Event& event : events) {
      pipeline.add(Event{event});
    }
    const auto snapshot = pipeline.publish();
    std::map<std::string_view, std::size_t> open;
    for (const auto& [name, cluster] : snapshot->clusters) {
      open[name] = cluster.running.size();
    }
    admission->count_open_attempts(open);
  }

  static constexpr FleetLimits kLimits{.clusters = 2,
                                       .hardware = 1,
                                       .teams = 1,
                                       .boards = 1,
                                       .open_attempts_in_a_cluster = 2,
                                       .open_attempts = 3};
  Site site;
  Store store;
  Pipeline pipeline{store, site};
  std::optional<Admission> admission{std::in_place, store, kLimits};
};

TEST_F(AdmissionTest, EachKindOfNameHasALimitThatOutlastsARestart) {
  const std::vector known{start("east", {.hardware = "h100", .team = "nlp"}),
                          Event{"west", PowerMessage{"msb-1"}}};
  for (int run = 0; run < 2; ++run) {
    if (run == 0) {
      ASSERT_EQ(refused_field(known[0]) + refused_field(known[1]), "");
    }
    EXPECT_EQ(refused_field(start("north", {})), "cluster");
    EXPECT_EQ(refused_field(start("east", {.hardware = "b200"})), "hardware");
    EXPECT_EQ(refused_field({"east", NodeEvent{.hardware = "b200"}}), "hardware");
    EXPECT_EQ(refused_field({"east", InferenceSample{.serving = {.hardware = "b200"}}}),
              "hardware");
    EXPECT_EQ(refused_field(start("west", {.team = "nlp"})), "team");
    EXPECT_EQ(refused_field({"west", PowerMessage{"msb-2"}}), "board");
    EXPECT_EQ(refused_field(known[0]) + refused_field(known[1]), "");
    admission.emplace(store, kLimits);
  }
}

TEST_F(AdmissionTest, ARefusedEventUsesUpNoName) {
  ASSERT_EQ(refused_field(start("east", {.team = "nlp"})), "");
  ASSERT_EQ(refused_field(start("west", {.hardware = "h100", .team = "vision"})), "team");
  EXPECT_EQ(refused_field(start("north", {.hardware = "b200"})), "");
}

TEST_F(AdmissionTest, WhatTheConfigurationNamesIsAdmittedPastALimit) {
  ASSERT_EQ(refused_field(start("a", {.hardware = "junk", .team = "junk"})), "");
  ASSERT_EQ(refused_field({"b", PowerMessage{"junk"}}), "");
  site.clusters["east"].boards["msb-1"] = {};
  site.hardware.add("h100", {});
  site.budgets.push_back({.team = "nlp"});
  EXPECT_EQ(refused_field(start("east", {.hardware = "H100", .team = "nlp"})), "");
  EXPECT_EQ(refused_field({"east", PowerMessage{"msb-1"}}), "");
}

TEST_F(AdmissionTest, AFullClusterOpensNoMoreAttemptsUntilSomeEnd) {
  using enum JobEventType;
  const Time later = kNoon + kHour;
  fold({job_event("east", "over", kStarted), job_event("east", "over", kEnded, later),
        job_event("east", "a", kStarted), job_event("east", "b", kStarted)});
  EXPECT_EQ(refused_field(job_event("east", "c", kStarted)), "job");
  EXPECT_EQ(refused_field(job_event("east", "c", kProgress)), "job");
  EXPECT_EQ(refused_field(job_event("east", "over", kStarted, later + kHour)), "job");
  EXPECT_EQ(refused_field(job_event("east", "over", kProgress, later - kMinute)), "");
  EXPECT_EQ(refused_field(job_event("east", "a", kProgress, later)), "");
  EXPECT_EQ(refused_field(job_event("east", "c", kEnded)), "");
  EXPECT_EQ(refused_field(job_event("west", "c", kStarted)), "");

  fold({job_event("west", "c", kStarted)});
  EXPECT_EQ(refused_field(job_event("west", "d", kStarted)), "job");

  fold({job_event("east", "a", kEnded, later)});
  EXPECT_EQ(refused_field(job_event("east", "c", kStarted)), "");
}

TEST(Pipeline, CountsAnAttemptOnManyNodesAsSeveral) {
  Store store;
  ingest::Ingester ingester{store, {}, {}, {.open_attempts = 4}};
  const auto accepts = [&](const char* job, const char* nodes) {
    const ingest::Receipt receipt =
        ingester.ingest(line("started", job, nodes), {.arrival = kNoon}, {});
    ingester.pipeline().publish();
    return receipt.accepted == 1;
  };
  EXPECT_TRUE(accepts("three", "n[1-64]"));
  EXPECT_TRUE(accepts("one", "n[1-31]"));
  EXPECT_FALSE(accepts("more", "n1"));
}

TEST(Pipeline, ReplaysWhatItAdmittedOnceThereWasRoomAgain) {
  constexpr FleetLimits kLimits{.open_attempts = 2};
  const ScratchFolder folder;
  {
    Store store{folder.path(), Store::Access::kCreate};
    ingest::Ingester ingester{store, {}, {}, kLimits};
    ingester.ingest(line("started", "a") + line("started", "b"), {.arrival = kNoon}, {});
    ingester.pipeline().publish();
    ingester.pipeline().commit();
    for (const std::string& body :
         {line("ended", "a", "n1", 1) + line("ended", "b", "n1", 1), line("started", "c")}) {
      ingest::Turns turns;
      EXPECT_EQ(ingester.ingest_journaled(body, {.arrival = kNoon}, turns).rejected, 0);
      store.sync();
      ingester.pipeline().publish();
      if (ingester.pipeline().wants_commit()) {
        ingester.pipeline().commit();
      }
    }
  }
  Store store{folder.path(), Store::Access::kCreate};
  ingest::Ingester reopened{store, {}, {}, kLimits};
  EXPECT_EQ(reopened.pipeline().publish()->clusters.at("default").running.size(), 1);
}

TEST(Pipeline, RejectsAClusterPastTheLimit) {
  Store store;
  ingest::Ingester ingester{store, {}};
  std::string body;
  for (std::size_t cluster = 0; cluster <= FleetLimits{}.clusters; ++cluster) {
    body += R"({"type": "gpu.fault", "time": 1772359200, "node": "n", "xid": 79, "cluster": "c)" +
            std::to_string(cluster) + "\"}\n";
  }
  std::vector<Rejection> rejections;
  ingester.ingest(body, {.arrival = kNoon}, {},
                  [&](const Rejection& rejection) { rejections.push_back(rejection); });
  ASSERT_EQ(rejections.size(), 1);
  EXPECT_EQ(rejections[0].reason, RejectReason::kTooLarge);
  EXPECT_EQ(rejections[0].line, 1001);
  EXPECT_EQ(ingester.pipeline().publish()->clusters.size(), 1000);
}

}  // namespace
}  // namespace fleetpulse::state
