// The formulas of docs/measures.md, one small story each. Jobs hold 60 GPUs, so that a minute is a
// GPU-hour. Every story is told all at once, event by event, and backwards.

#include <gtest/gtest.h>

#include "tests/support/driver.h"

namespace fleetpulse::state {
namespace {

/// Trains 100 steps every 10 minutes, from step 0 at minute 0 to step 500 at minute 50.
Story after_steady_training(const Story& rest) {
  Story story{"0 job.started gpus=60 nodes=n1", "0 job.resumed step=0"};
  for (int report = 1; report <= 5; ++report) {
    story.push_back(std::to_string(report * 10) +
                    " job.progress step=" + std::to_string(report * 100));
  }
  story.insert(story.end(), rest.begin(), rest.end());
  return story;
}

TEST(WorkedCases, AllGiveTheirAnswers) {
  const std::vector<WorkedCase> cases = worked_cases();
  EXPECT_EQ(cases.size(), 27);
  for (const WorkedCase& each : cases) {
    SCOPED_TRACE(each.name);
    expect_report(each.events, each.expected);
  }
}

TEST(Goodput, ACrashLoopIsStartupAndChargedNothingElse) {
  expect_story(after_steady_training(
                   {"50 job.ended state=failed", "60 job.started", "64 job.ended state=failed"}),
               R"({"gpu_hours": {"productive": 50, "startup": 4, "unreported": 0, "queued": 10}})");
}

TEST(Goodput, ALongTailWithoutAPaceIsUnreported) {
  expect_story(
      {"0 job.resumed step=0 gpus=60", "10 job.progress step=100", "40 job.ended state=completed"},
      R"({"gpu_hours": {"productive": 10, "unreported": 30}, "goodput_coverage": 0.25})");
}

TEST(Goodput, ACheckpointWinsWhereItOverlapsAPause) {
  expect_story(
      after_steady_training({"45 job.checkpoint step=400 duration_s=600",
                             "48 job.paused duration_s=360", "50 job.ended state=completed"}),
      R"({"gpu_hours": {"checkpoint": 10, "paused": 3, "productive": 37}})");
}

TEST(Goodput, DegradedNodesAddUpButNeverExceedTheJob) {
  expect_story(after_steady_training({"20 job.degraded gpus_down=45 duration_s=600 node=a",
                                      "25 job.degraded gpus_down=30 duration_s=600 node=b",
                                      "50 job.ended state=completed"}),
               R"({"gpu_hours": {"degraded": 11.25}, "interruptions": {"all": 2, "local": 2}})");
}

TEST(Goodput, AnElasticJobIsBookedAtEachSize) {
  expect_story({"0 job.resumed step=0 gpus=60", "10 job.progress step=100 gpus=120",
                "20 job.progress step=300", "20 job.ended state=completed"},
               R"({"gpu_hours": {"allocated": 30, "productive": 30}})");
}

TEST(Goodput, WorkPastTheLastCheckpointIsLostUntilSomethingResumes) {
  const Story failed =
      after_steady_training({"20 job.checkpoint step=200", "50 job.ended state=failed"});
  expect_story(failed, R"({"gpu_hours": {"lost": 30}})");

  Story saved_late = failed;
  saved_late.emplace_back("58 job.checkpoint step=450");
  expect_story(saved_late, R"({"attempts": 1, "gpu_hours": {"lost": 5}})");

  Story resumed = failed;
  resumed.emplace_back("60 job.resumed step=500");
  expect_story(resumed, R"({"gpu_hours": {"lost": 0}})");
}

TEST(Goodput, AJobThatNeverReportedACheckpointLosesNothingByEnding) {
  expect_story(after_steady_training({"50 job.ended state=failed"}),
               R"({"gpu_hours": {"lost": 0}})");
}

TEST(Goodput, ADeepRollbackReachesThroughSeveralAttempts) {
  expect_story(after_steady_training({"50 job.ended state=preempted", "60 job.resumed step=500",
                                      "70 job.progress step=600", "70 job.ended state=preempted",
                                      "80 job.resumed step=250", "80 job.ended state=cancelled"}),
               R"({"gpu_hours": {"lost": 35, "productive": 25}})");
}

TEST(Goodput, ARunsResumeStopsAtACompletedJobAndSparesThoseStillRunning) {
  expect_story({"0 job.resumed step=0 gpus=60 run=r job=a", "10 job.progress step=100 job=a",
                "10 job.ended state=completed job=a", "0 job.resumed step=0 gpus=60 run=r job=b",
                "30 job.progress step=100 job=b", "30 job.ended state=failed job=b",
                "20 job.resumed step=0 gpus=60 run=r job=c"},
               R"({"gpu_hours": {"lost": 0, "productive": 40}})");
}

TEST(Goodput, AnIdUnusedForThirtyDaysNamesANewJob) {
  expect_story(
      after_steady_training({"50 job.ended state=failed", "44000 job.resumed step=0 gpus=60"}),
      R"({"gpu_hours": {"lost": 0, "queued": 0}})");
}

TEST(Goodput, SilentAttemptsStopAccruing) {
  expect_story(after_steady_training({"9000 job.submitted job=next"}),
               R"({"gpu_hours": {"allocated": 1490}, "interruptions": {"all": 0}})");
  expect_story({"0 job.started gpus=60 time_limit_s=7200", "9000 job.submitted job=next"},
               R"({"gpu_hours": {"allocated": 120}})");
  expect_story(after_steady_training({"9000 job.progress step=600"}),
               R"({"gpu_hours": {"allocated": 9000, "stalled": 8940}})");
}

TEST(Goodput, TheEstimateCoversUnreportedAttempts) {
  Site site;
  site.rules.assumed_startup = 10 * kMinute;
  site.rules.assumed_checkpoint_interval = 36 * kMinute;
  site.rules.assumed_checkpoint_cost = 4 * kMinute;
  expect_story({"100 job.ended state=completed started=0 gpus=60"},
               R"({"goodput": null, "goodput_estimated": 0.81})", site);
  expect_story({"100 job.ended state=failed started=0 gpus=60"}, R"({"goodput_estimated": 0.648})",
               site);
}

TEST(Interruptions, ThoseOfOneJobWithOneFaultAreOne) {
  expect_story(
      after_steady_training(
          {"51 gpu.fault node=n1 xid=79", "53 job.resumed step=500", "55 job.ended state=failed"}),
      R"({"interruptions": {"all": 1, "by_cause": {"pcie": 1}}, "gpu_hours": {"recovery": 5}})");
  expect_story({"10 job.ended state=failed started=0 gpus=60 nodes=n1", "12 gpu.fault node=n1",
                "14 job.ended state=failed started=11"},
               R"({"attempts": 2, "interruptions": {"all": 1, "infrastructure": 1}})");
}

TEST(Interruptions, WithoutProgressAFaultIsToBlameForAnHour) {
  const auto with_fault_at = [](const std::string& minute) {
    return Story{"200 job.ended state=timeout started=0 gpus=60 nodes=n[1-2]",
                 minute + " gpu.fault node=n2 xid=48"};
  };
  expect_story(with_fault_at("140"), R"({"interruptions": {"all": 1, "by_cause": {"memory": 1}}})");
  expect_story(with_fault_at("139"), R"({"interruptions": {"all": 0}})");
}

TEST(Interruptions, ANodeGivenUpLongBeforeItsFaultIsNotToBlame) {
  expect_story({"0 job.started gpus=60 nodes=n1", "10 job.paused duration_s=0 nodes=n2",
                "30 gpu.fault node=n1", "40 job.ended state=failed"},
               R"({"interruptions": {"all": 1, "infrastructure": 0}})");
}

TEST(Interruptions, ASitesOwnReadingOfAnXidDecidesBlame) {
  const Story story{"10 job.ended state=failed started=0 gpus=60 nodes=n1",
                    "9 gpu.fault node=n1 xid=31"};
  expect_story(story, R"({"interruptions": {"by_cause": {"software": 1}}})");
  Site site;
  site.rules.xids[31] = {FaultCategory::kMemory, Severity::kFatal};
  expect_story(story, R"({"interruptions": {"by_cause": {"memory": 1}}})", site);
}

TEST(Pods, AreOneAttemptThatEndsAsTheFirstToFailDid) {
  expect_story({"0 job.submitted", "5 pod.started pod=a node=n1 gpus=30",
                "25 pod.started pod=b node=n2 gpus=30", "44 gpu.fault node=n2 xid=79",
                "45 pod.ended pod=b state=failed", "47 pod.ended pod=a state=cancelled"},
               R"({"attempts": 1, "gpu_hours": {"allocated": 31, "queued": 5},
                   "interruptions": {"all": 1, "by_cause": {"pcie": 1}}})");
}

TEST(Pods, ThatRestartInPlaceBeginAnAttemptWithThoseThatLivedOn) {
  expect_story({"0 pod.started pod=a gpus=30", "0 pod.started pod=b gpus=30",
                "10 pod.ended pod=b state=oom", "12 pod.started pod=b gpus=30",
                "20 pod.ended pod=a state=completed", "20 pod.ended pod=b state=completed"},
               R"({"attempts": 2, "gpu_hours": {"allocated": 19}, "interruptions": {"all": 1}})");
}

TEST(Pods, ThatFailAfterAPeerRestartedShareItsInterruptionForAWhile) {
  for (const auto& [minute, interruptions] : {std::pair{"20", "1"}, {"40", "2"}}) {
    expect_story(
        {"0 pod.started pod=a gpus=30", "0 pod.started pod=b gpus=30",
         "10 pod.ended pod=b state=failed", "11 pod.started pod=b gpus=30",
         std::string{minute} + " pod.ended pod=a state=failed", "41 pod.started pod=a gpus=30",
         "50 pod.ended pod=a state=completed", "50 pod.ended pod=b state=completed"},
        std::string{R"({"interruptions": {"all": )"} + interruptions + "}}");
  }
}

TEST(Pods, WaitForAllTheirGpus) {
  expect_story({"0 job.submitted pod=a gpus=30", "0 job.submitted pod=b gpus=30",
                "10 pod.ended pod=a state=cancelled", "10 pod.ended pod=b state=cancelled"},
               R"({"gpu_hours": {"queued": 10}})");
}

TEST(Pods, OfALaterRestartEndThoseWhoseDeletionWasMissed) {
  expect_story({"0 pod.started pod=a gpus=30", "0 pod.started pod=b gpus=30",
                "10 pod.ended pod=b state=preempted", "60 pod.started pod=c gpus=60 restart=1",
                "70 pod.ended pod=c state=completed"},
               R"({"attempts": 2, "gpu_hours": {"allocated": 20, "queued": 50},
                   "interruptions": {"all": 0, "planned": 1}})");
}

TEST(Pods, ClearedAwayAsOneFailsDoNotHideTheFailure) {
  expect_story({"0 pod.started pod=a gpus=30", "0 pod.started pod=b gpus=30",
                "10 pod.ended pod=a state=cancelled", "10 pod.ended pod=b state=failed"},
               R"({"interruptions": {"all": 1}})");
}

TEST(Pods, DeletedWhileTheyWaitEndTheWait) {
  expect_story({"0 job.submitted", "10 pod.ended pod=a state=cancelled", "50 job.submitted",
                "55 pod.started pod=b gpus=60"},
               R"({"gpu_hours": {"queued": 5}})");
}

TEST(Pods, KnowTheirGpusBetterThanATrainerDoes) {
  expect_story({"0 pod.started pod=a gpus=60", "2 job.resumed step=0 gpus=8",
                "12 job.progress step=9", "12 pod.ended pod=a state=completed"},
               R"({"gpu_hours": {"startup": 2, "productive": 10}})");
}

TEST(Faults, AGaugeShowsOneOnlyWhenItChanges) {
  expect_story({"0 gpu.last_xid node=n1 gpu=0 xid=0", "20 gpu.last_xid node=n1 gpu=0 xid=31",
                "40 gpu.last_xid node=n1 gpu=0 xid=31", "0 gpu.last_xid node=n1 gpu=1 xid=79",
                "20 gpu.last_xid node=n1 gpu=1 xid=79", "60 gpu.last_xid node=n1 gpu=0 xid=31"},
               R"({"faults": {"count": 1, "by_category": {"application": 1}}})");
}

TEST(Faults, OneSeenByTheKernelAndByAGaugeCountsOnce) {
  expect_story({"0 gpu.last_xid node=n1 gpu=3 xid=0", "1 gpu.fault node=n1 gpu=0000:5d:00 xid=79",
                "2 gpu.last_xid node=n1 gpu=3 xid=79"},
               R"({"faults": {"count": 1}})");
}

TEST(Mtbi, HasTheChiSquaredInterval) {
  // With one interruption the bounds are T / 5.571643 and T / -ln(0.975).
  expect_story(
      {"1 job.ended state=node_fail started=0 gpus=60"},
      R"({"mtbi_gpu_hours": {"infrastructure": {"value": 1, "low": 0.179480, "high": 39.497890}},
                   "interruptions_per_8k_gpu_day": {"all": 196608}})");
  expect_story({"1 job.ended state=completed started=0 gpus=60"},
               R"({"mtbi_gpu_hours": {"all": {"value": null, "low": 0.271085, "high": null}}})");
}

TEST(Faults, ARepairCoversOnlyItsOwnCategoryAndGpu) {
  expect_story(
      {"0 gpu.fault node=n1 gpu=0 category=memory", "0 gpu.fault node=n1 gpu=1 category=memory",
       "0 gpu.fault node=n1 category=network", "30 gpu.repaired node=n1 gpu=0 category=memory"},
      R"({"faults": {"count": 3, "repairs": 1, "mttr_hours": 0.5, "nodes_down": 1}})");
}

TEST(Faults, OnlyAChangeToUpRepairs) {
  const Story polled{"0 node.state node=n1 state=up", "1 gpu.fault node=n1",
                     "2 node.state node=n1 state=up"};
  expect_story(polled, R"({"faults": {"repairs": 0, "mttr_hours": null, "nodes_down": 1}})");
  Story drained = polled;
  drained.insert(drained.end(),
                 {"3 node.state node=n1 state=drained", "61 node.state node=n1 state=up"});
  expect_story(drained, R"({"faults": {"repairs": 1, "mttr_hours": 1, "nodes_down": 0}})");
}

TEST(Faults, ANodeThatRunsAJobAgainIsNotDown) {
  expect_story({"0 gpu.fault node=n1", "0 gpu.fault node=n2", "0 gpu.fault node=n3 xid=63",
                "90 job.started gpus=8 nodes=n1"},
               R"({"faults": {"count": 3, "nodes_down": 1},
                   "groups": [{"faults": {"count": 3, "nodes_down": 2}}, {"faults": {"count": 0, "nodes_down": 1}}]})",
               {}, {.by = answers::GroupBy::kHour});
}

TEST(Power, WithoutGpuCountsLoadGrowsInProportion) {
  expect_story({"0 power.reading board=a watts=80 limit_watts=100",
                "0 power.reading board=b watts=40 limit_watts=100 gpus=4",
                "0 power.reading board=unrated watts=999"},
               R"({"power": [{"limit_watts": 200, "load_watts": 120, "stranded_watts": 50,
                              "gpu_raise_watts": null, "tightest_board": "a",
                              "boards": [{}, {}, {"board": "unrated", "limit_watts": null}]}]})");
}

TEST(Power, AnOverloadedBoardStrandsAllHeadroom) {
  expect_story({"0 power.reading board=a watts=110 limit_watts=100 gpus=5",
                "0 power.reading board=b watts=40 limit_watts=100 gpus=5"},
               R"({"power": [{"stranded_watts": 60, "gpu_raise_watts": -2}]})");
}

TEST(Power, ADuplicateCanTakeAwayASwing) {
  const Story story{"0 power.reading board=a watts=100", "0.5 power.reading board=a watts=50",
                    "1 power.reading board=a watts=10"};
  expect_story(story, R"({"power": [{"boards": [{"max_swing_ratio": 0.5}]}]})");
  Story corrected = story;
  corrected.emplace_back("0.5 power.reading board=a watts=90");
  expect_story(corrected, R"({"power": [{"boards": [{"max_swing_ratio": 0.1}]}]})");
}

TEST(Power, ADuplicateThatIsNotAmongItsMinutesExtremesCorrectsNothing) {
  expect_story({"0 power.reading board=a watts=100", "0.25 power.reading board=a watts=50",
                "0.5 power.reading board=a watts=100", "0.25 power.reading board=a watts=90"},
               R"({"power": [{"boards": [{"load_watts": 100, "max_swing_ratio": 0.5}]}]})");
}

TEST(Power, ABoardSilentForADayIsLeftOutUnlessConfigured) {
  const Story story{"0 power.reading board=old watts=10 limit_watts=100",
                    "1500 power.reading board=new watts=30 limit_watts=100"};
  expect_story(story, R"({"power": [{"load_watts": 30}]})");
  Site site;
  site.clusters["default"].boards["old"] = {};
  expect_story(story, R"({"power": [{"load_watts": 40}]})", site);
}

TEST(Report, KeepsToItsRangeAndLeavesUnknownLabelsNull) {
  expect_story(
      {"300 job.ended state=failed started=0 gpus=60 team=a/b",
       "300 job.ended state=failed started=0 gpus=6 job=other"},
      R"({"from": "2026-03-01T11:10:00Z", "to": "2026-03-01T12:01:00Z", "interruptions": {"all": 0},
                   "groups": [{"key": "a/b", "gpu_hours": {"allocated": 51}},
                              {"key": null, "gpu_hours": {"allocated": 5.1}}]})",
      {}, {.from = at_minute(70), .to = at_minute(121), .by = answers::GroupBy::kTeam});
}

TEST(Report, JoinsHardwareUnderItsConfiguredName) {
  Site site;
  site.hardware.add("h100", {.aliases = {"NVIDIA-H100"}});
  expect_story({"1 job.ended state=completed started=0 gpus=60 hardware=nvidia-h100",
                "1 job.ended state=completed started=0 gpus=60 hardware=h100 job=other"},
               R"({"groups": [{"key": "h100", "attempts": 2}]})", site,
               {.by = answers::GroupBy::kHardware});
}

}  // namespace
}  // namespace fleetpulse::state
