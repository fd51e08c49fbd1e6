#include "connectors/formats/kubernetes/controllers.h"

#include <algorithm>
#include <cstddef>
#include <utility>

#include "connectors/formats/scan.h"

namespace fleetpulse::formats {
namespace {

constexpr std::size_t kMaxRememberedStops = 64;
/// The Job controller deletes the pods first, and then records why.
constexpr Duration kMaxRecordingDelay = std::chrono::seconds{10};
/// A pod that is created this soon after admission is one of the job's first.
constexpr Duration kMaxCreationDelay = 5 * kMinute;

JsonValue true_condition(JsonValue object, std::string_view type) {
  const JsonValue condition = condition_of(object, type);
  return condition["status"].text() == "True" ? condition : JsonValue{};
}

std::optional<Time> transition_of(JsonValue condition) {
  return pod_time(condition["lastTransitionTime"]);
}

JsonValue owner_reference(JsonValue object) {
  const std::vector<JsonValue> owners = object["metadata"]["ownerReferences"].elements();
  return owners.empty() ? JsonValue{} : owners.front();
}

double pods_at_once(JsonValue job_spec) {
  const double parallelism = job_spec["parallelism"].number().value_or(1);
  return std::min(parallelism, job_spec["completions"].number().value_or(parallelism));
}

ControllerStop eviction_for(std::string_view reason, Time time) {
  const bool is_deactivated = reason.starts_with("Deactivated") || reason == "InactiveWorkload";
  const EndState state = mentions(reason, "MaximumExecutionTime") ? EndState::kTimeout
                         : is_deactivated                         ? EndState::kCancelled
                         : reason == "NodeFailures"               ? EndState::kNodeFail
                         : reason == "PodsReadyTimeout"           ? EndState::kFailed
                                                                  : EndState::kPreempted;
  return {{time, state, std::string{"evicted by Kueue: "}.append(reason)}, !is_deactivated};
}

class ControllerReader {
 public:
  ControllerReader(JsonValue object, const GpuInventory& inventory, const SourceSettings& source)
      : object_{object}, inventory_{inventory}, source_{source} {}

  std::optional<Controller> read(std::string_view kind) {
    if (kind == "Workload") {
      read_workload();
    } else if (kind == "JobSet") {
      read_job_set();
    } else if (owner_reference(object_)["kind"].text() != "JobSet") {
      read_job();
    }
    controller_.ownership.fill_from(ownership_of(metadata_, name_space_, source_));
    return has_gpus_ && !name_.empty() ? std::optional{std::move(controller_)} : std::nullopt;
  }

 private:
  void add_pods(JsonValue pod_template, double count) {
    const PodGpus gpus = gpus_of_pod(pod_template, inventory_, name_space_);
    if (gpus.has_any() && !gpus.failure && count > 0) {
      has_gpus_ = true;
      controller_.gpus += count * gpus.amount.count;
      controller_.hardware = gpus.hardware;
      controller_.ownership.fill_from(ownership_of(pod_template["metadata"], name_space_, source_));
    }
  }

  void read_job() {
    const JsonValue pod = spec_["template"]["metadata"];
    controller_.job = job_of_pod(name_space_, name_, pod["labels"], pod["annotations"]);
    add_pods(spec_["template"], pods_at_once(spec_));
    for (const std::string_view type : {"Failed", "FailureTarget"}) {
      const JsonValue failure = true_condition(object_, type);
      if (failure["reason"].text() == "DeadlineExceeded" && transition_of(failure)) {
        controller_.stop =
            ControllerStop{{*transition_of(failure), EndState::kTimeout, "DeadlineExceeded"}};
      }
    }
    read_suspension("Complete");
  }

  void read_job_set() {
    controller_.job = qualified_name(name_space_, name_);
    for (const JsonValue jobs : spec_["replicatedJobs"].elements()) {
      const JsonValue job_spec = jobs["template"]["spec"];
      add_pods(job_spec["template"],
               jobs["replicas"].number().value_or(1) * pods_at_once(job_spec));
    }
    read_suspension("Completed");
  }

  void read_suspension(std::string_view success) {
    if (spec_["suspend"].boolean() != true || true_condition(object_, success) ||
        true_condition(object_, "Failed")) {
      return;
    }
    controller_.wait = ListedJob{controller_.job, ListedState::kWaiting, "", "Suspended"};
    if (const auto since = transition_of(true_condition(object_, "Suspended"))) {
      controller_.waiting_since = since;
      controller_.stop =
          ControllerStop{{*since, EndState::kPreempted, "suspended"}, /*requeues=*/true};
    }
    if (metadata_["generation"].integer() == 1) {  // The spec is as it was created.
      controller_.waiting_since = created_;
    }
  }

  void read_workload() {
    const bool is_pod_group =
        metadata_["annotations"]["kueue.x-k8s.io/is-group-workload"].text() == "true";
    const std::string_view owner = owner_reference(object_)["name"].text();
    controller_.job = qualified_name(name_space_, is_pod_group || owner.empty() ? name_ : owner);
    controller_.ownership.queue = spec_["queueName"].text();
    for (const JsonValue pods : spec_["podSets"].elements()) {
      add_pods(pods["template"], pods["count"].number().value_or(1));
    }

    const JsonValue eviction = condition_of(object_, "Evicted");
    if (const auto evicted = transition_of(true_condition(object_, "Evicted"))) {
      controller_.stop = eviction_for(eviction["reason"].text(), *evicted);
    }
    if (const auto admitted = transition_of(true_condition(object_, "Admitted"))) {
      if (created_ && !eviction) {
        controller_.first_wait = TimeRange{*created_, *admitted};
      }
    } else if (!true_condition(object_, "Finished")) {
      const bool is_held = spec_["active"].boolean() == false;
      controller_.wait =
          ListedJob{controller_.job, is_held ? ListedState::kHeld : ListedState::kWaiting, "",
                    is_held ? "" : why_not_admitted()};
      controller_.waiting_since = eviction ? transition_of(eviction) : created_;
    }
  }

  std::string why_not_admitted() const {
    if (true_condition(object_, "QuotaReserved")) {
      return "AdmissionChecks";
    }
    const std::string reason = reason_in(condition_of(object_, "QuotaReserved"));
    return reason.empty() ? "Pending" : reason;
  }

  const JsonValue object_;
  const GpuInventory& inventory_;
  const SourceSettings& source_;
  const JsonValue metadata_ = object_["metadata"];
  const JsonValue spec_ = object_["spec"];
  const std::string_view name_space_ = metadata_["namespace"].text();
  const std::string_view name_ = metadata_["name"].text();
  const std::optional<Time> created_ = pod_time(metadata_["creationTimestamp"]);
  Controller controller_;
  bool has_gpus_ = false;
};

}  // namespace

bool is_controller(std::string_view kind) {
  return is_one_of(kind, {"Job", "JobSet", "Workload"});
}

std::optional<Controller> read_controller(std::string_view kind, JsonValue object,
                                          const GpuInventory& inventory,
                                          const SourceSettings& source) {
  return ControllerReader{object, inventory, source}.read(kind);
}

void JobControllers::update(std::string_view kind, Controller controller, bool is_deleted) {
  const bool is_workload = kind == "Workload";
  std::vector<ControllerStop>& stops = is_workload ? evictions_ : suspensions_;
  if (controller.stop && (stops.empty() || stops.back().end.time != controller.stop->end.time)) {
    stops.push_back(*controller.stop);
    if (stops.size() > kMaxRememberedStops) {
      stops.erase(stops.begin());
    }
  }
  if (is_deleted) {
    controller.wait.reset();
  }
  (is_workload ? workload_ : job_) = std::move(controller);
}

Ownership JobControllers::complete(Ownership own) const {
  for (const std::optional<Controller>* controller : {&job_, &workload_}) {
    if (*controller) {
      own.fill_from((*controller)->ownership);
    }
  }
  return own;
}

std::optional<ListedJob> JobControllers::wait() const {
  if (workload_ && workload_->wait) {
    return workload_->wait;
  }
  return job_ ? job_->wait : std::nullopt;
}

std::optional<Time> JobControllers::wait_before(Time created) const {
  const std::optional<TimeRange> wait = workload_ ? workload_->first_wait : std::nullopt;
  return wait && wait->from < created && created - wait->to <= kMaxCreationDelay
             ? std::optional{wait->from}
             : std::nullopt;
}

std::optional<ControllerStop> JobControllers::stop_during(TimeRange life) const {
  // Kueue evicts a Job by suspending it, so its reason is the better one.
  for (const std::vector<ControllerStop>* stops : {&evictions_, &suspensions_}) {
    for (const ControllerStop& stop : *stops) {
      if (life.from < stop.end.time && stop.end.time <= life.to + kMaxRecordingDelay) {
        return stop;
      }
    }
  }
  return std::nullopt;
}

}  // namespace fleetpulse::formats
