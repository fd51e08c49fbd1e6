#include "tests/connectors/formats/decoded.h"

namespace fleetpulse::formats {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

const std::string kOneContainer =
    R"("containers":[{"name":"proxy"},{"name":"train","resources":{"limits":{"nvidia.com/gpu":"8"}}}])";

/// So many minutes after `kMorning`, as JSON.
std::string at(int minutes) {
  return '"' + format_time(kMorning + minutes * kMinute) + '"';
}

/// The arguments are members of the pod's three parts.
std::string pod(const std::string& status, const std::string& metadata = "",
                const std::string& spec = kOneContainer) {
  return R"({"kind":"Pod","metadata":{)" + metadata +
         R"("namespace":"nlp","name":"lm-0","creationTimestamp":)" + at(-5) +
         R"(},"spec":{"nodeName":"gx010",)" + spec + R"(},"status":{)" + status + "}}";
}

std::string status(const std::string& phase, const std::string& container,
                   const std::string& more = "") {
  return more + R"("phase":")" + phase + R"(","startTime":)" + at(0) +
         R"(,"containerStatuses":[{"name":"train",)" + container + "}]";
}

std::string running(int from) {
  return R"("state":{"running":{"startedAt":)" + at(from) + "}}";
}

std::string ended(const std::string& key, int from, int to, int code,
                  const std::string& reason = "Error") {
  return '"' + key + R"(":{"terminated":{"exitCode":)" + std::to_string(code) + R"(,"reason":")" +
         reason + R"(","startedAt":)" + at(from) + R"(,"finishedAt":)" + at(to) + "}}";
}

std::string disrupted(const std::string& reason, int when) {
  return R"("conditions":[{"type":"DisruptionTarget","status":"True","reason":")" + reason +
         R"(","lastTransitionTime":)" + at(when) + "}],";
}

std::string deleted_at(int when) {
  return R"("deletionGracePeriodSeconds":600,"deletionTimestamp":)" + at(when + 10) + ',';
}

std::string watched(const std::string& type, const std::string& object) {
  return R"({"type":")" + type + R"(","object":)" + object + '}';
}

/// Each event as its minute and its type, or for an end its state.
std::string story(const std::string& bytes) {
  const Decoded decoded = decode(bytes);
  EXPECT_THAT(decoded.rejections, IsEmpty()) << bytes;
  std::string told;
  for (std::size_t index = 0; index < decoded.events.size(); ++index) {
    const JobEvent& event = decoded.job(index).event;
    told += (told.empty() ? "" : ", ") + std::to_string((event.time - kMorning) / kMinute) + ' ';
    told += event.type == JobEventType::kPodEnded ? name_of(event.state) : name_of(event.type);
  }
  return told;
}

TEST(Pods, EqualTheirNativeTwinInEveryWrapping) {
  const std::string one = pod(status("Running", running(2)),
                              R"("labels":{"job-name":"lm-w","jobset.sigs.k8s.io/jobset-name":"lm",
                                 "jobset.sigs.k8s.io/restart-attempt":"2"},)");
  const std::string kindless = '{' + one.substr(one.find("\"metadata"));
  const Decoded native = decode(R"({"type":"pod.started","time":1772359200,"job":"nlp/lm",
      "pod":"lm-0","node":"gx010","gpus":8,"restart":2,"team":"nlp"})");
  ASSERT_EQ(native.events.size(), 1);
  for (const std::string& bytes :
       {one, watched("ADDED", one), R"({"items":[)" + one + R"(],"kind":"List"})",
        R"({"kind":"PodList","apiVersion":"v1","metadata":{},"items":[)" + kindless + "]}"}) {
    EXPECT_EQ(decode(bytes).events, native.events) << bytes;
  }
}

TEST(Pods, CountGpusAsTheSchedulerDoes) {
  const auto with = [](int gpus, const std::string& more = "") {
    return '{' + more + R"("resources":{"limits":{"amd.com/gpu":")" + std::to_string(gpus) +
           "\"}}}";
  };
  const auto gpus = [&](const std::string& init) {
    const std::string spec = R"("initContainers":[)" + init + R"(],"containers":[)" + with(4) + ']';
    return decode(pod(R"("startTime":)" + at(0), "", spec)).job().event.descriptors->gpus;
  };
  const std::string sidecar = with(1, R"("restartPolicy":"Always",)");
  EXPECT_EQ(gpus(with(4) + ',' + sidecar), 5);
  EXPECT_EQ(gpus(with(6) + ',' + sidecar), 6);
  EXPECT_EQ(gpus(sidecar + ',' + with(6)), 7);
  EXPECT_EQ(rejection_of(pod("", "", R"("containers":[)" + with(-1) + ']')).field, "limits");
}

TEST(Pods, GiveEachRunTheSameTimesInEverySnapshot) {
  const std::string first = ended("lastState", 2, 10, 1) + ',';
  EXPECT_EQ(story(pod(R"("phase":"Pending")")), "-5 job.submitted");
  EXPECT_EQ(story(pod(status("Pending", R"("state":{"waiting":{}})"))), "0 pod.started");
  EXPECT_EQ(story(pod(status("Running", running(2)))), "0 pod.started");
  EXPECT_EQ(story(pod(status("Running", first + R"("restartCount":0,"state":{"waiting":{}})"))),
            "0 pod.started, 10 failed");
  EXPECT_EQ(story(pod(status("Running", first + R"("restartCount":1,)" + running(11)))),
            "0 pod.started, 10 failed, 11 pod.started");
  EXPECT_EQ(
      story(pod(status("Succeeded", ended("lastState", 11, 20, 137, "OOMKilled") +
                                        R"(,"restartCount":2,)" + ended("state", 21, 30, 0)))),
      "11 pod.started, 20 oom, 21 pod.started, 30 completed");
}

TEST(Pods, WhatWasDoneToThemOutranksTheExitCodeUnlessItCameLater) {
  const auto end = [](int code, const std::string& more, const std::string& metadata = "") {
    return story(pod(status("Failed", ended("state", 2, 30, code), more), metadata)).substr(15);
  };
  EXPECT_EQ(end(0, disrupted("PreemptionByScheduler", 29)), "30 preempted");
  EXPECT_EQ(end(137, disrupted("EvictionByEvictionAPI", 29)), "30 cancelled");
  EXPECT_EQ(end(1, disrupted("PreemptionByScheduler", 31)), "30 failed");
  EXPECT_EQ(end(137, R"("reason":"DeadlineExceeded",)"), "30 timeout");
  EXPECT_EQ(end(137, "", deleted_at(29)), "30 cancelled");
  EXPECT_EQ(end(143, "", deleted_at(30)), "30 cancelled");
  EXPECT_EQ(end(1, "", deleted_at(30)), "30 failed");
  EXPECT_EQ(story(pod(status("Running", running(2), disrupted("PreemptionByScheduler", 29)))),
            "0 pod.started");
}

TEST(Pods, EndEvenIfTheyStillSayRunning) {
  EXPECT_EQ(story(watched("DELETED", pod(status("Running", running(2)), deleted_at(20)))),
            "0 pod.started, 20 cancelled");
  EXPECT_EQ(story(watched("DELETED", pod(status("Running", running(2))))),
            "0 pod.started, 60 cancelled");
  EXPECT_EQ(story(pod(status("Running", running(2), disrupted("DeletionByTaintManager", 20)),
                      deleted_at(20))),
            "0 pod.started, 20 node_fail");
}

TEST(Pods, ThatAKubeletTurnedAwayHoldNoGpuTime) {
  EXPECT_EQ(
      story(pod(R"("phase":"Failed","reason":"UnexpectedAdmissionError","startTime":)" + at(0))),
      "60 failed");
}

TEST(Pods, SkipsSayWhy) {
  const Decoded decoded =
      decode(pod("", "", R"("containers":[{}])") +
             pod("", "", R"("containers":[{}],"resourceClaims":[{"name":"gpu"}])") +
             pod("", "", kOneContainer + R"(,"schedulingGates":[{"name":"quota"}])") +
             watched("BOOKMARK", R"({"kind":"Pod"})") + watched("ERROR", R"({"kind":"Status"})") +
             R"({"kind":"Event","metadata":{},"type":"Warning"})");
  using enum SkipReason;
  EXPECT_THAT(decoded.skips, ElementsAre(kNoGpus, kUntrackedGpus, kNeverRan, kUnrelatedRecord,
                                         kUnrelatedRecord, kUnrelatedRecord));
}

}  // namespace
}  // namespace fleetpulse::formats
