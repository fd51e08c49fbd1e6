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
std::string whole_story(const std::string& bytes) {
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

/// The same, after the wait with which each begins.
std::string story(const std::string& bytes) {
  const std::string told = whole_story(bytes);
  EXPECT_THAT(told, testing::StartsWith("-5 job.submitted, "));
  return told.substr(told.find(',') + 2);
}

/// Of a pod with this `spec`, after `before` in the same input. -1 stands for unknown.
double gpus_with(const std::string& spec, const std::string& metadata = "",
                 const std::string& before = "") {
  const Decoded decoded = decode(before + pod(R"("startTime":)" + at(0), metadata, spec));
  EXPECT_EQ(decoded.warnings.empty(), decoded.job().event.descriptors->gpus.has_value()) << spec;
  return decoded.job().event.descriptors->gpus.value_or(-1);
}

std::string limited(const std::string& limits) {
  return R"("containers":[{"resources":{"limits":{)" + limits + "}}}]";
}

TEST(Pods, EqualTheirNativeTwinInEveryWrapping) {
  const std::string one = pod(status("Running", running(2)),
                              R"("labels":{"job-name":"lm-w","jobset.sigs.k8s.io/jobset-name":"lm",
                                 "jobset.sigs.k8s.io/restart-attempt":"2"},)");
  const std::string kindless = '{' + one.substr(one.find("\"metadata"));
  const Decoded native = decode(R"({"type":"job.submitted","time":1772358900,"job":"nlp/lm",
      "pod":"lm-0","gpus":8,"team":"nlp"} {"type":"pod.started","time":1772359200,"job":"nlp/lm",
      "pod":"lm-0","node":"gx010","gpus":8,"restart":2,"team":"nlp"})");
  ASSERT_EQ(native.events.size(), 2);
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
  EXPECT_EQ(whole_story(pod(R"("phase":"Pending")")), "-5 job.submitted");
  EXPECT_EQ(story(pod(status("Pending", R"("state":{"waiting":{}})"))), "0 pod.started");
  EXPECT_EQ(story(pod(status("Running", running(2)))), "0 pod.started");
  EXPECT_EQ(story(pod(status("Running", first + R"("restartCount":0,"state":{"waiting":{}})"))),
            "0 pod.started, 10 failed");
  EXPECT_EQ(story(pod(status("Running", first + R"("restartCount":1,)" + running(11)))),
            "0 pod.started, 10 failed, 11 pod.started");
  EXPECT_EQ(
      story(pod(status("Succeeded", ended("lastState", 11, 20, 137, "OOMKilled") +
                                        R"(,"restartCount":2,)" + ended("state", 21, 30, 0)))),
      "0 pod.started, 11 pod.started, 20 oom, 21 pod.started, 30 completed");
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
  const auto removed_at = [](int when) {
    return R"("deletionGracePeriodSeconds":0,"deletionTimestamp":)" + at(when) + ',';
  };
  EXPECT_EQ(end(137, "", removed_at(31)), "30 cancelled");
  EXPECT_EQ(end(137, "", removed_at(40)), "30 failed");
  const auto stopped = [](const std::string& reason) {
    std::string condition = disrupted(reason, 29);
    return condition.replace(condition.find("Disruption"), 10, "Termination");
  };
  EXPECT_EQ(end(1, stopped("WorkloadEvictedDueToPreempted")), "30 preempted");
  EXPECT_EQ(end(1, stopped("WorkloadEvictedDueToPodsReadyTimeout")), "30 cancelled");
  EXPECT_EQ(story(pod(status("Running", running(2), disrupted("PreemptionByScheduler", 29)))),
            "0 pod.started");
}

TEST(Pods, ReadAnExitCodeThatADataFrameWroteAsAReal) {
  std::string bytes = pod(status("Succeeded", ended("state", 2, 30, 0)));
  EXPECT_EQ(story(bytes.insert(bytes.find(R"(,"reason")"), ".0")), "0 pod.started, 30 completed");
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
  const std::string refused = pod(R"("phase":"Failed","reason":"OutOfcpu","startTime":)" + at(0));
  EXPECT_EQ(whole_story(watched("MODIFIED", refused)), "60 failed");
  EXPECT_EQ(whole_story(refused), "");
}

TEST(Pods, WaitBehindKueuesGate) {
  const std::string gate = R"(,"schedulingGates":[{"name":"kueue.x-k8s.io/admission"}])";
  EXPECT_EQ(whole_story(pod("", "", kOneContainer + gate)), "-5 job.submitted");
}

TEST(Pods, BelongToTheirControllerOrElseTheirGang) {
  const auto job = [](const std::string& marks) { return decode(pod("", marks + ',')).job().job; };
  EXPECT_EQ(job(R"("labels":{"leaderworkerset.sigs.k8s.io/name":"a",
                             "leaderworkerset.sigs.k8s.io/group-index":"1"})"),
            "nlp/a-1");
  EXPECT_EQ(job(R"("labels":{"kueue.x-k8s.io/pod-group-name":"g","job-name":"a"})"), "nlp/a");
  EXPECT_EQ(job(R"("annotations":{"scheduling.k8s.io/group-name":"g"})"), "nlp/g");
  EXPECT_EQ(job(R"("annotations":{"scheduling.k8s.io/group-name":"podgroup-5d1c"})"), "nlp/lm-0");
}

TEST(Pods, HoldTheirShareOfAGpu) {
  EXPECT_DOUBLE_EQ(gpus_with(limited(R"("nvidia.com/mig-3g.40gb":"2")")), 6.0 / 7);
  EXPECT_DOUBLE_EQ(gpus_with(limited(R"("nvidia.com/mig-1c.3g.20gb":"1")")), 1.0 / 7);
  EXPECT_EQ(gpus_with(limited(R"("nvidia.com/mig-2g.12gb":"1")")), 0.5);
  EXPECT_EQ(gpus_with(limited(R"("nvidia.com/gpu":"2","nvidia.com/gpucores":"25",
                                 "nvidia.com/gpumem-percentage":"50")")),
            1);
  EXPECT_EQ(gpus_with(limited(R"("koordinator.sh/gpu-core":"200")")), 2);
  EXPECT_EQ(gpus_with(limited(""),
                      R"("annotations":{"gpu-fraction":"0.25","gpu-fraction-num-devices":"3"},)"),
            0.75);
  EXPECT_EQ(gpus_with(limited(R"("nvidia.com/gpu":"1")") +
                      R"(,"nodeSelector":{"cloud.google.com/gke-max-shared-clients-per-gpu":"4"})"),
            0.25);
}

TEST(Pods, HaveSharesOfUnknownSizeUnlessTheirNodeIsListed) {
  const std::string node = R"({"kind":"Node","metadata":{"name":"gx010","labels":
      {"nvidia.com/gpu.replicas":"4","nvidia.com/gpu.memory":"12000"}}})";
  for (const std::string limits :
       {R"("nvidia.com/gpu.shared":"1")", R"("nvidia.com/gpumem":"3k")"}) {
    EXPECT_EQ(gpus_with(limited(limits)), -1);
    EXPECT_EQ(gpus_with(limited(limits), "", node), 0.25);
  }
}

TEST(Pods, FindTheirClaimsBeforeOrAfterThem) {
  const std::string claimant =
      pod(R"("startTime":)" + at(0), "", R"("containers":[{}],"resourceClaims":[
      {"name":"a","resourceClaimName":"shared"},{"name":"b","resourceClaimTemplateName":"three"}])");
  const std::string claims =
      R"({"kind":"ResourceClaim","metadata":{"name":"shared","namespace":"nlp"},
      "status":{"reservedFor":[{},{}],"allocation":{"devices":{"results":[
        {"driver":"gpu.nvidia.com"},{"driver":"compute-domain.nvidia.com"}]}}}}
    {"kind":"ResourceClaimTemplate","metadata":{"name":"three","namespace":"nlp"},"spec":{"spec":
      {"devices":{"requests":[{"exactly":{"deviceClassName":"gpu.amd.com","count":3}}]}}}})";
  for (const std::string& bytes : {claims + claimant, claimant + claims}) {
    const Decoded decoded = decode(bytes);
    EXPECT_EQ(decoded.job(1).event.descriptors->gpus, 3.5);
    EXPECT_THAT(decoded.skips, IsEmpty());
  }
}

TEST(Yaml, EqualsItsJsonInEveryWrapping) {
  const std::string json = pod(status("Running", running(2)));
  const auto indented = [&](const std::string& indent) {
    return "apiVersion: v1\n" + indent + "kind: Pod\n" + indent +
           "metadata: {namespace: nlp, name: lm-0, creationTimestamp: " + at(-5) + "}\n" + indent +
           "spec: {nodeName: gx010, " + kOneContainer + "}\n" + indent + "status:\n" + indent +
           "  startTime: 2026-03-01T10:00:00Z\n";
  };
  for (const std::string& yaml :
       {indented("") + indented(""), "# pods\n---\n" + indented("") + "---\n" + indented(""),
        "apiVersion: v1\nitems:\n- " + indented("  ") + "- " + indented("  ") + "kind: List\n",
        "kind: List\r\nitems:\r\n  - " + indented("    ") + "  - " + indented("    "),
        "object:\n  " + indented("  ") + "type: ADDED\n---\n" + indented("")}) {
    EXPECT_EQ(decode(yaml).events, decode(json + json).events) << yaml;
    EXPECT_THAT(decode(yaml).rejections, IsEmpty()) << yaml;
  }
  const Decoded cut =
      decode("apiVersion: v1\nitems:\n- a: [\n- " + indented("  ") + "- " + indented("  "));
  EXPECT_EQ(cut.events, decode(json).events);
  EXPECT_EQ(cut.rejections.size(), 2);
}

TEST(Yaml, CostsNoMoreThanItsSize) {
  std::string laughs = "apiVersion: v1\na0: &a0 [x]\n";
  for (int level = 1; level < 40; ++level) {
    const std::string below = "*a" + std::to_string(level - 1);
    laughs += "b: &a" + std::to_string(level);
    laughs.append(" [").append(below).append(", ").append(below).append("]\n");
  }
  EXPECT_EQ(rejection_of(laughs).reason, RejectReason::kTooLarge);
  EXPECT_EQ(rejection_of("apiVersion: " + std::string(5000, '[')).reason, RejectReason::kTooLarge);
}

TEST(Pods, SkipsSayWhy) {
  const Decoded decoded =
      decode(pod("", "", R"("containers":[{}])") +
             pod("", "", R"("containers":[{}],"resourceClaims":[{"name":"gpu"}])") +
             pod("", "", kOneContainer + R"(,"schedulingGates":[{"name":"quota"}])") +
             watched("BOOKMARK", R"({"kind":"Pod"})") + watched("ERROR", R"({"kind":"Status"})") +
             R"({"kind":"Event","metadata":{},"type":"Warning"})");
  using enum SkipReason;
  EXPECT_THAT(decoded.skips, ElementsAre(kNoGpus, kNeverRan, kUnrelatedRecord, kUnrelatedRecord,
                                         kUnrelatedRecord, kUntrackedGpus));
}

}  // namespace
}  // namespace fleetpulse::formats
