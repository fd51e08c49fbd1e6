#include "connectors/formats/kubernetes/cluster_view.h"

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "connectors/formats/format.h"
#include "connectors/formats/kubernetes/nodes.h"
#include "connectors/formats/scan.h"
#include "connectors/formats/scheduler/listing.h"
#include "connectors/formats/source_settings.h"

namespace fleetpulse::formats {
namespace {

/// Run:ai and KAI hold each shared GPU with a pod in these namespaces. Only the sharing pods count.
constexpr auto kReservationNamespaces = names("kai-resource-reservation", "runai-reservation");

/// Sends the wait of a job that has no pod yet. It is listed too, so that a list which lacks the
/// job ends the wait even if no list ever had it.
void report_wait(const JobControllers& controllers, const Ownership& ownership, Time since,
                 Output& output) {
  const Controller& controller = controllers.job_or_workload();
  output.emit(
      Draft{"job.submitted", since}
          .text(Field::kJob, controller.job)
          .number(Field::kGpus, controller.gpus > 0 ? std::optional{controller.gpus} : std::nullopt)
          .text(Field::kHardware, controller.hardware)
          .text(Field::kTeam, ownership.team_or_default())
          .text(Field::kUser, ownership.user));
  Listing listing{kKubernetesScheduler};
  listing.add_job({},
                  controllers.wait().value_or(ListedJob{controller.job, ListedState::kWaiting}));
  listing.send(Listing::Extent::kSome, since, output);
}

class PodReporter {
 public:
  /// `controllers` is null for a pod that has none that is known.
  PodReporter(JsonValue pod, PodGpus gpus, const JobControllers* controllers, Ownership ownership,
              Output& output)
      : pod_{pod},
        gpus_{std::move(gpus)},
        controllers_{controllers},
        ownership_{std::move(ownership)},
        output_{output} {}

  void report(std::string_view watch_type) {
    if (gpus_.failure) {
      output_.reject(*gpus_.failure);
    } else if (!gpus_.has_any()) {
      skip_without_gpus();
    } else if (name_.empty()) {
      output_.reject(unexpected_value("metadata.name", "", "a name"));
    } else if (is_one_of(metadata_["namespace"].text(), kReservationNamespaces)) {
      output_.skip(SkipReason::kRepeated);
    } else {
      warn_if_unsized();
      const bool is_deleted = watch_type == "DELETED";
      const bool just_changed = is_deleted || watch_type == "MODIFIED" || output_.options().record;
      report_runs(
          runs_of({pod_, gpus_.main_container, is_deleted, just_changed, output_.time_seen()}));
    }
  }

 private:
  void skip_without_gpus() {
    if (!gpus_.missing_claims.empty()) {
      output_.warn(WarningKind::kAssumption,
                   "pods such as " + quote(name_) +
                       " have resource claims that the input lacks; list resourceclaimtemplates,"
                       "resourceclaims,pods in one command");
    } else if (!gpus_.untracked.empty()) {
      output_.warn(WarningKind::kAssumption, "pods that hold " + quote(gpus_.untracked) +
                                                 " are left out, since that is not known as a GPU");
    }
    const bool has_none = gpus_.missing_claims.empty() && gpus_.untracked.empty();
    output_.skip(has_none ? SkipReason::kNoGpus : SkipReason::kUntrackedGpus);
  }

  void warn_if_unsized() {
    if (!gpus_.amount.unsized.empty()) {
      output_.warn(WarningKind::kAssumption,
                   "pods that hold " + quote(gpus_.amount.unsized) +
                       " do not say what part of a GPU that is, so their GPU-hours are left out; "
                       "list nodes,pods in one command to size shares by the nodes' labels");
    }
  }

  void report_runs(const std::vector<PodRun>& runs) {
    const bool waits = runs.empty() && !has_final_phase(pod_) && !is_held();
    if (controllers_ != nullptr && created_ && (waits || !runs.empty())) {
      if (const std::optional<Time> since = controllers_->wait_before(*created_)) {
        report_wait(*controllers_, ownership_, *since, output_);
      }
    }
    if (created_ && (waits || (!runs.empty() && runs[0].start > created_))) {
      Draft draft{"job.submitted", created_};
      output_.emit(describe(draft));
    } else if (runs.empty()) {
      output_.skip(SkipReason::kNeverRan);
    }
    for (const PodRun& run : runs) {
      if (run.start) {
        report_start(*run.start);
      }
      if (run.end) {
        report_end(*run.end);
      }
    }
  }

  /// A pod behind Kueue's scheduling gates is queued for quota. Any other gate is a hold.
  bool is_held() const {
    return std::ranges::any_of(spec_["schedulingGates"].elements(), [](JsonValue gate) {
      return !gate["name"].text().starts_with("kueue.x-k8s.io/");
    });
  }

  void report_start(Time time) {
    Draft draft{"pod.started", time};
    output_.emit(describe(draft)
                     .text(Field::kNode, spec_["nodeName"].text())
                     .text(Field::kRestart,
                           metadata_["labels"]["jobset.sigs.k8s.io/restart-attempt"].scalar()));
  }

  void report_end(const PodEnd& end) {
    std::optional<ControllerStop> stop;
    if (controllers_ != nullptr && created_ && end.reason == kPodDeleted) {
      stop = controllers_->stop_during({*created_, end.time});
    }
    const PodEnd& cause = stop ? stop->end : end;
    output_.emit(Draft{"pod.ended", end.time}
                     .text(Field::kJob, job_)
                     .text(Field::kPod, name_)
                     .text(Field::kNode, spec_["nodeName"].text())
                     .text(Field::kState, name_of(cause.state))
                     .text(Field::kReason, cause.reason));
    if (stop && stop->requeues) {
      // An attempt's end forgets any wait that began before it.
      report_wait(*controllers_, ownership_, end.time + Duration{1}, output_);
    }
  }

  Draft& describe(Draft& draft) const {
    const double gpus = gpus_.amount.count;
    return draft.text(Field::kJob, job_)
        .text(Field::kPod, name_)
        .number(Field::kGpus, gpus > 0 ? std::optional{gpus} : std::nullopt)
        .text(Field::kTeam, ownership_.team_or_default())
        .text(Field::kUser, ownership_.user)
        .text(Field::kPriority, spec_["priorityClassName"].text())
        .text(Field::kHardware, gpus_.hardware);
  }

  const JsonValue pod_;
  const JsonValue metadata_ = pod_["metadata"];
  const JsonValue spec_ = pod_["spec"];
  const std::string_view name_ = metadata_["name"].text();
  const std::string job_ = job_of_pod(pod_);
  const std::optional<Time> created_ = pod_time(metadata_["creationTimestamp"]);
  const PodGpus gpus_;
  const JobControllers* const controllers_;
  const Ownership ownership_;
  Output& output_;
};

}  // namespace

std::optional<ListedJob> ClusterView::read(std::string_view kind, JsonValue object,
                                           std::string_view watch_type, Output& output) {
  const bool is_deleted = watch_type == "DELETED";
  if (inventory_.add(kind, object)) {
    if (kind == "Node" && !is_deleted) {
      report_kubernetes_node(object, output);
    }
    return std::nullopt;
  }
  std::optional<Controller> controller;
  if (is_controller(kind)) {
    controller = read_controller(kind, object, inventory_, source_of(output.options()));
  }
  if (!controller) {
    output.skip(SkipReason::kUnrelatedRecord);
    return std::nullopt;
  }
  const std::optional<Time> since = controller->waiting_since;
  JobControllers& controllers = controllers_[controller->job];
  controllers.update(kind, *std::move(controller), is_deleted);
  std::optional<ListedJob> wait = controllers.wait();
  if (since && wait && wait->state == ListedState::kWaiting) {
    report_wait(controllers, controllers.complete({}), *since, output);
  }
  return wait;
}

void ClusterView::report_pod(JsonValue pod, PodGpus gpus, std::string_view watch_type,
                             Output& output) const {
  const JsonValue metadata = pod["metadata"];
  const auto found = controllers_.find(job_of_pod(pod));
  const JobControllers* const controllers = found == controllers_.end() ? nullptr : &found->second;
  Ownership ownership =
      ownership_of(metadata, metadata["namespace"].text(), source_of(output.options()));
  if (controllers != nullptr) {
    ownership = controllers->complete(std::move(ownership));
  } else if (has_all_controllers_ && metadata["deletionTimestamp"] &&
             metadata["labels"]["batch.kubernetes.io/job-name"]) {
    // The pod has outlived its Job. A default would vie with the team that the Job gave it.
    ownership.name_space = ownership.queue = "";
  }
  PodReporter{pod, std::move(gpus), controllers, std::move(ownership), output}.report(watch_type);
}

std::vector<ListedJob> ClusterView::waits() const {
  std::vector<ListedJob> waits;
  for (const auto& [job, controllers] : controllers_) {
    if (std::optional<ListedJob> wait = controllers.wait()) {
      waits.push_back(*std::move(wait));
    }
  }
  return waits;
}

}  // namespace fleetpulse::formats
