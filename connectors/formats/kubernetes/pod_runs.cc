#include "connectors/formats/kubernetes/pod_runs.h"

#include <algorithm>
#include <utility>

#include "connectors/formats/scan.h"
#include "events/limits.h"

namespace fleetpulse::formats {
namespace {

using enum EndState;

constexpr std::int64_t kExitOnSigterm = 143;
constexpr std::int64_t kExitOnSigkill = 137;
/// How long a kubelet may take to remove a deleted pod once its containers have stopped.
constexpr Duration kMaxRemovalDelay = kMinute;

/// Reasons of the DisruptionTarget and TerminationTarget conditions, of a pod's status and of a
/// container's end.
constexpr WordTable<EndState> kEndsByReason{
    {"PreemptionByScheduler", kPreempted},
    {"Preempting", kPreempted},
    {"WorkloadEvictedDueToPreempted", kPreempted},
    {"DeletionByTaintManager", kNodeFail},
    {"DeletionByPodGC", kNodeFail},
    {"NodeLost", kNodeFail},
    // A drain may be for maintenance or for a fault. `cancelled` lets the node's faults decide.
    {"EvictionByEvictionAPI", kCancelled},
    {"Shutdown", kMaintenance},
    {"NodeShutdown", kMaintenance},
    {"Terminated", kMaintenance},
    {"DeadlineExceeded", kTimeout},
    {"OOMKilled", kOom},
    {"Evicted", kFailed},
    {"TerminationByKubelet", kFailed},
    {"ContainerStatusUnknown", kUnknown},
};

JsonValue find_by(JsonValue list, std::string_view key, std::string_view value) {
  for (const JsonValue each : list.elements()) {
    if (each[key].text() == value) {
      return each;
    }
  }
  return {};
}

/// How a container ended, going by its `terminated` state alone.
PodEnd end_of_container(JsonValue terminated, Time time) {
  const std::string_view reason = terminated["reason"].text();
  if (const auto state = look_up(kEndsByReason, reason)) {
    return {time, *state, std::string{reason}};
  }
  const std::optional<std::int64_t> code = terminated["exitCode"].integer();
  if (code == 0) {
    return {time, kCompleted};
  }
  return {time, kFailed, code ? "exit code " + std::to_string(*code) : std::string{reason}};
}

class RunReader {
 public:
  explicit RunReader(const PodSnapshot& snapshot) : snapshot_{snapshot} {}

  std::vector<PodRun> read() const {
    const JsonValue current = container_["state"].first_of({"running", "terminated"});
    const JsonValue previous = container_["lastState"]["terminated"];
    const std::int64_t restarts =
        std::max<std::int64_t>(container_["restartCount"].integer().value_or(0), 0);
    std::vector<PodRun> runs;
    // Kubernetes keeps only the last two runs, but the pod has held its GPUs since the first.
    const std::optional<Time> accepted = pod_time(status_["startTime"]);
    if (accepted && restarts > (current && previous ? 1 : 0)) {
      runs.push_back({accepted});
    }
    if (previous) {
      // `restartCount` does not yet count a restart that the container is waiting for.
      PodRun& run =
          runs.emplace_back(PodRun{start_of(previous, current ? restarts - 1 : restarts)});
      if (const auto finished = pod_time(previous["finishedAt"])) {
        run.end = end_of_container(previous, *finished);
      }
      if (!current && run.end) {
        return runs;
      }
    }
    PodRun latest{current || !previous ? start_of(current, restarts) : std::nullopt};
    if (is_over()) {
      const std::optional<Time> stated = end_time(latest.start.value_or(kEarliestTime));
      latest.end = end_of_pod(stated.value_or(snapshot_.seen));
      if (!stated && !container_["state"]["running"]) {
        // The pod may have failed at once and long ago, as when a kubelet refuses it.
        latest = {.end = snapshot_.just_changed ? latest.end : std::nullopt};
      }
    }
    if (latest.start || latest.end) {
      runs.push_back(std::move(latest));
    }
    return runs;
  }

 private:
  /// The first run holds its GPUs from before its image is pulled.
  std::optional<Time> start_of(JsonValue state, std::int64_t restarts_before) const {
    const std::optional<Time> accepted = pod_time(status_["startTime"]);
    return restarts_before <= 0 && accepted ? accepted : pod_time(state["startedAt"]);
  }

  /// With its node gone, no kubelet reports a pod's end, and the pod may say Running for days.
  bool has_lost_its_node() const {
    return look_up(kEndsByReason, status_["reason"].text()) == kNodeFail ||
           (look_up(kEndsByReason, disruption_["reason"].text()) == kNodeFail &&
            deletion_request());
  }

  bool is_over() const {
    return terminated_ || has_final_phase(snapshot_.pod) || snapshot_.is_deleted ||
           has_lost_its_node();
  }

  std::optional<Time> end_time(Time start) const {
    const auto not_ready = pod_time(condition("Ready", "False")["lastTransitionTime"]);
    if (const auto finished = pod_time(terminated_["finishedAt"])) {
      return std::max(*finished, start);
    }
    for (const std::optional<Time> sign :
         {has_lost_its_node() ? not_ready : std::nullopt,
          pod_time(disruption_["lastTransitionTime"]), failure_of_init(), deletion_request(),
          has_final_phase(snapshot_.pod) ? not_ready : std::nullopt}) {
      if (sign > start) {
        return sign;
      }
    }
    return std::nullopt;
  }

  std::optional<Time> failure_of_init() const {
    for (const JsonValue init : status_["initContainerStatuses"].elements()) {
      const JsonValue terminated = init["state"]["terminated"];
      if (phase_ == "Failed" && terminated["exitCode"].integer().value_or(0) != 0) {
        return pod_time(terminated["finishedAt"]);
      }
    }
    return std::nullopt;
  }

  /// When deletion was requested. `deletionTimestamp` itself is the end of the grace period.
  std::optional<Time> deletion_request() const {
    const JsonValue metadata = snapshot_.pod["metadata"];
    const std::optional<Time> deadline = pod_time(metadata["deletionTimestamp"]);
    const double grace_s = metadata["deletionGracePeriodSeconds"].number().value_or(0);
    return deadline ? std::optional{*deadline -
                                    from_seconds(std::clamp(grace_s, 0.0, to_seconds(kMaxSpan)))}
                    : std::nullopt;
  }

  /// A disruption or a deletion outranks the exit code, unless the container had already ended.
  PodEnd end_of_pod(Time time) const {
    const bool is_dated = pod_time(terminated_["finishedAt"]).has_value();
    const bool was_disrupted = !is_dated || pod_time(disruption_["lastTransitionTime"]) <= time;
    for (const std::string_view reason :
         {status_["reason"].text(), was_disrupted ? disruption_["reason"].text() : ""}) {
      if (const auto state = look_up(kEndsByReason, reason)) {
        return {time, *state, std::string{reason}};
      }
    }
    if (was_disrupted && kueue_stop_) {
      return {time, kCancelled, std::string{kueue_stop_["reason"].text()}};
    }
    const std::optional<Time> request = deletion_request();
    if (request && was_stopped_by(*request, time)) {
      return {time, kCancelled, std::string{kPodDeleted}};
    }
    if (terminated_) {
      return end_of_container(terminated_, time);
    }
    if (phase_ == "Failed" && (!request || *request > time)) {
      return {time, kFailed, std::string{status_["reason"].text()}};
    }
    return phase_ == "Succeeded" ? PodEnd{time, kCompleted}
                                 : PodEnd{time, kCancelled, std::string{kPodDeleted}};
  }

  /// A controller may delete a failed pod within the second, so the exit code decides a tie. The
  /// kubelet deletes a stopped pod again, with no grace period, which moves `deletion` past `end`.
  bool was_stopped_by(Time deletion, Time end) const {
    const std::optional<std::int64_t> code = terminated_["exitCode"].integer();
    const bool was_signalled = (code == kExitOnSigterm || code == kExitOnSigkill) &&
                               !look_up(kEndsByReason, terminated_["reason"].text());
    const bool is_removed = snapshot_.pod["metadata"]["deletionGracePeriodSeconds"].integer() == 0;
    return deletion < end ||
           (was_signalled && deletion <= end + (is_removed ? kMaxRemovalDelay : Duration{}));
  }

  JsonValue condition(std::string_view type, std::string_view status) const {
    const JsonValue found = condition_of(snapshot_.pod, type);
    return found["status"].text() == status ? found : JsonValue{};
  }

  const PodSnapshot& snapshot_;
  const JsonValue status_ = snapshot_.pod["status"];
  const std::string_view phase_ = status_["phase"].text();
  const JsonValue container_ = find_by(status_["containerStatuses"], "name", snapshot_.container);
  const JsonValue terminated_ = container_["state"]["terminated"];
  const JsonValue kueue_stop_ = condition("TerminationTarget", "True");
  const JsonValue disruption_ =
      condition("DisruptionTarget", "True") ? condition("DisruptionTarget", "True") : kueue_stop_;
};

}  // namespace

std::vector<PodRun> runs_of(const PodSnapshot& snapshot) {
  return RunReader{snapshot}.read();
}

bool has_final_phase(JsonValue pod) {
  const std::string_view phase = pod["status"]["phase"].text();
  return phase == "Succeeded" || phase == "Failed";
}

JsonValue condition_of(JsonValue object, std::string_view type) {
  return find_by(object["status"]["conditions"], "type", type);
}

std::string reason_in(JsonValue condition) {
  const std::string reason{condition["reason"].text()};
  const std::string message{condition["message"].text()};
  return reason + (reason.empty() || message.empty() ? "" : ": ") + message;
}

std::optional<Time> pod_time(JsonValue value) {
  const std::optional<Time> time = value.time("UTC");
  return time >= kEarliestTime ? time : std::nullopt;
}

}  // namespace fleetpulse::formats
