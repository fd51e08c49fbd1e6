#include "connectors/collectors/command.h"
#include "connectors/collectors/news.h"
#include "connectors/formats/kubernetes/cluster_view.h"
#include "connectors/formats/slurm/values.h"
#include "tests/connectors/formats/decoded.h"

namespace fleetpulse::collectors {
namespace {

using formats::Decoded;
using formats::kMorning;
using testing::ElementsAre;
using testing::HasSubstr;

Event node_state(NodeState state, int minute) {
  return {.body = NodeEvent{.type = NodeEventType::kState,
                            .time = kMorning + minute * kMinute,
                            .node = "gx1",
                            .state = state}};
}

/// The times of what passes, where each poll is a minute and one node's state.
std::vector<Duration> passed(const std::vector<std::pair<int, Event>>& polls) {
  NewsFilter filter;
  Decoded told;
  for (auto [minute, event] : polls) {
    filter.begin(kMorning + minute * kMinute, told);
    filter.accept(std::move(event), 0);
  }
  std::vector<Duration> times;
  times.reserve(told.events.size());
  for (const Event& event : told.events) {
    times.push_back(time_of(event) - kMorning);
  }
  return times;
}

TEST(NewsFilter, PassesChangesAndRepeatsEverythingEachQuarterHour) {
  using enum NodeState;
  EXPECT_THAT(passed({{0, node_state(kUp, 0)},
                      {1, node_state(kUp, 1)},
                      {2, node_state(kDrained, 2)},
                      {3, node_state(kUp, 3)},
                      {14, node_state(kUp, 14)},
                      {15, node_state(kUp, 15)}}),
              ElementsAre(0 * kMinute, 2 * kMinute, 3 * kMinute, 15 * kMinute));
}

TEST(NewsFilter, NeverDatesAChangeBeforeTheStateThatItEnds) {
  EXPECT_THAT(passed({{5, node_state(NodeState::kUp, 5)}, {6, node_state(NodeState::kDown, 4)}}),
              ElementsAre(5 * kMinute, 5 * kMinute + Duration{1}));
}

TEST(Command, UsesNoShellAndSaysHowItFailed) {
  EXPECT_EQ(output_of({{"echo", "$HOME;", "*"}}, {}), "$HOME; *\n");
  const auto failure_of = [](const Command& command) -> std::string {
    try {
      return output_of(command, {});
    } catch (const std::runtime_error& error) {
      return error.what();
    }
  };
  EXPECT_EQ(failure_of({{"sh", "-c", "/bin/sleep 600 & wait"}, {}, Duration{100}}),
            "sh did not finish within 0.1 s");
  EXPECT_EQ(failure_of({{"sh", "-c", "echo key >&2; exit 3"}, {}, kMinute, true}),
            "sh exited with 3");
  EXPECT_THAT(failure_of({{"no-such-program"}}), HasSubstr("cannot run no-such-program"));
}

TEST(GresDetail, GivesTheIndicesOfWholeGpusOnly) {
  EXPECT_EQ(formats::parse_gres_detail("gpu:h100:3(IDX:0-1,3)"), 0b1011);
  EXPECT_EQ(formats::parse_gres_detail("nic:1(IDX:4),gpu:a:1(IDX:0),gpu:b:1(IDX:2)"), 0b101);
  EXPECT_EQ(formats::parse_gres_detail("license:2,gpu(IDX:1)"), 0b10);
  for (const char* text : {"", "gpu:1g.10gb:1(IDX:5)", "shard:2(2/8,0/8)", "gpu:0(IDX:N/A)"}) {
    EXPECT_EQ(formats::parse_gres_detail(text), 0) << text;
  }
}

/// Reads Kubernetes objects in order, with the time 10:00 + N minutes written as `@N`.
class Controllers : public testing::Test {
 protected:
  static constexpr const char* kPodSpec =
      R"("spec":{"containers":[{"name":"c","resources":{"limits":{"nvidia.com/gpu":"2"}}}]})";

  void read(std::string_view kind, std::string json) {
    for (std::size_t at = json.find('@'); at != std::string::npos; at = json.find('@')) {
      json.replace(at, 2, '"' + format_time(kMorning + (json[at + 1] - '0') * kMinute) + '"');
    }
    formats::JsonDocument document;
    const formats::JsonValue object = document.parse(json).value();
    formats::with_output(formats::kOptions, decoded, [&](formats::Output& output) {
      if (kind == "Pod") {
        view.report_pod(object, view.gpus_of(object), "DELETED", output);
      } else {
        view.read(kind, object, "", output);
      }
    });
  }

  void read_job(const std::string& condition) {
    read("Job",
         std::string{R"({"metadata":{"namespace":"n","name":"lm"},"spec":{"suspend":true,)"} +
             R"("parallelism":8,"completions":3,"template":{)" + kPodSpec +
             R"(}},"status":{"conditions":[{"status":"True",)" + condition + "}]}}");
  }

  void read_eviction(const std::string& reason) {
    read("Workload",
         std::string{
             R"({"metadata":{"namespace":"n","name":"w","ownerReferences":[{"name":"lm"}]},)"} +
             R"("spec":{"podSets":[{"template":{)" + kPodSpec +
             R"(}}]},"status":{"conditions":[{"type":"Evicted","status":"True","reason":")" +
             reason + R"(","lastTransitionTime":@4}]}})");
  }

  /// The state in which a pod ends that was created in minute 2 and deleted in minute 4.
  EndState end_of_deleted_pod() {
    decoded = {};
    read("Pod",
         std::string{R"({"metadata":{"namespace":"n","name":"p","labels":{"job-name":"lm"},)"} +
             R"("creationTimestamp":@2,"deletionTimestamp":@4},)" + kPodSpec +
             R"(,"status":{"phase":"Running","startTime":@2}})");
    return decoded.job(1).event.state;
  }

  formats::ClusterView view;
  Decoded decoded;
};

TEST_F(Controllers, ASuspendedJobWaitsForAllThePodsThatItRunsAtOnce) {
  read_job(R"("type":"Suspended","lastTransitionTime":@1)");
  EXPECT_EQ(decoded.job().event.time, kMorning + kMinute);
  EXPECT_EQ(decoded.job().event.descriptors->gpus, 6);
  EXPECT_THAT(view.waits(), ElementsAre(ListedJob{"n/lm", ListedState::kWaiting, "", "Suspended"}));
}

TEST_F(Controllers, OnlyASuspensionInAPodsLifeIsItsPreemption) {
  read_job(R"("type":"Suspended","lastTransitionTime":@1)");
  read_job(R"("type":"Suspended","lastTransitionTime":@6)");
  EXPECT_EQ(end_of_deleted_pod(), EndState::kCancelled);
  read_job(R"("type":"Suspended","lastTransitionTime":@4)");
  EXPECT_EQ(end_of_deleted_pod(), EndState::kPreempted);
  EXPECT_EQ(decoded.job(2).event.type, JobEventType::kSubmitted);
}

TEST_F(Controllers, ADeadlineIsATimeoutWithNoWaitAfterIt) {
  read_job(R"("type":"Failed","reason":"DeadlineExceeded","lastTransitionTime":@4)");
  EXPECT_EQ(end_of_deleted_pod(), EndState::kTimeout);
  EXPECT_EQ(decoded.events.size(), 2);
}

TEST_F(Controllers, KueuesReasonOutranksTheSuspensionThatItCauses) {
  for (const auto& [reason, state] : {std::pair{"Preempted", EndState::kPreempted},
                                      {"NodeFailures", EndState::kNodeFail},
                                      {"PodsReadyTimeout", EndState::kFailed},
                                      {"Deactivated", EndState::kCancelled}}) {
    view = formats::ClusterView{};
    read_job(R"("type":"Suspended","lastTransitionTime":@4)");
    read_eviction(reason);
    EXPECT_EQ(end_of_deleted_pod(), state) << reason;
  }
}

}  // namespace
}  // namespace fleetpulse::collectors
