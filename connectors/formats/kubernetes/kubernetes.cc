// Kubernetes pods: alone, in watch events and in lists.

#include <algorithm>

#include "connectors/formats/format.h"
#include "connectors/formats/kubernetes/pod_labels.h"
#include "connectors/formats/kubernetes/pod_runs.h"
#include "connectors/formats/numbers.h"

namespace fleetpulse::formats {
namespace {

constexpr auto kWatchTypes = names("ADDED", "MODIFIED", "DELETED", "BOOKMARK", "ERROR");

bool is_watch_event(JsonValue object) {
  return object["object"].is_object() &&
         std::ranges::find(kWatchTypes, object["type"].text()) != kWatchTypes.end();
}

/// The API leaves `kind` out of the items of a list.
bool is_pod(JsonValue object) {
  return object["kind"] ? object["kind"].text() == "Pod" : object["spec"]["containers"].is_array();
}

bool is_kubernetes(JsonValue object) {
  return is_pod(object) || is_watch_event(object) ||
         (object["kind"] && (object["metadata"].is_object() || object["items"].is_array()));
}

bool is_gpu(std::string_view resource) {
  return resource == "nvidia.com/gpu" || resource == "amd.com/gpu" ||
         resource.starts_with("nvidia.com/mig-");
}

/// Counts a pod's GPUs as the scheduler does.
struct PodGpus {
  explicit PodGpus(JsonValue spec) {
    double sidecars = 0;
    for (const JsonValue init : spec["initContainers"].elements()) {
      const double own = count_in(init);
      count = std::max(count, sidecars + own);
      sidecars += init["restartPolicy"].text() == "Always" ? own : 0;
    }
    double running = sidecars;
    double most = -1;
    for (const JsonValue container : spec["containers"].elements()) {
      const double own = count_in(container);
      running += own;
      if (own > most) {
        most = own;
        main_container = container["name"].text();
      }
    }
    count = std::max(count, running);
  }

  double count = 0;
  std::string_view main_container;  ///< The first of those with the most GPUs.
  std::optional<Rejection> failure;

 private:
  double count_in(JsonValue container) {
    for (const std::string_view bound : {"limits", "requests"}) {
      double sum = 0;
      for (const auto& [resource, quantity] : container["resources"][bound].members()) {
        const auto gpus = is_gpu(resource) ? parse_plain<std::uint32_t>(quantity.scalar()) : 0U;
        if (!gpus) {
          failure = unexpected_value("a limit of GPUs", quantity.scalar(), "a whole number");
          failure->field = bound;
        }
        sum += gpus.value_or(0);
      }
      if (sum > 0) {
        return sum;
      }
    }
    return 0;
  }
};

class PodReporter {
 public:
  PodReporter(JsonValue pod, Output& output)
      : pod_{pod},
        metadata_{pod["metadata"]},
        spec_{pod["spec"]},
        name_{metadata_["name"].text()},
        job_{job_of_pod(metadata_["namespace"].text(), name_, metadata_["labels"])},
        gpus_{spec_},
        output_{output} {}

  void report(bool is_deleted) {
    if (gpus_.failure) {
      output_.reject(*gpus_.failure);
    } else if (gpus_.count == 0) {
      const bool has_claims = !spec_["resourceClaims"].elements().empty();
      output_.skip(has_claims ? SkipReason::kUntrackedGpus : SkipReason::kNoGpus);
    } else if (name_.empty()) {
      output_.reject(unexpected_value("metadata.name", "", "a name"));
    } else {
      report_runs(runs_of({pod_, gpus_.main_container, is_deleted, output_.time_seen()}));
    }
  }

 private:
  void report_runs(const std::vector<PodRun>& runs) {
    bool has_news = false;
    for (const PodRun& run : runs) {
      has_news = has_news || run.start || run.end;
      if (run.start) {
        report_start(*run.start);
      }
      if (run.end) {
        report_end(*run.end);
      }
    }
    if (!has_news) {
      report_waiting();
    }
  }

  void report_waiting() {
    const std::optional<Time> created = pod_time(metadata_["creationTimestamp"]);
    if (!created || !spec_["schedulingGates"].elements().empty()) {
      output_.skip(SkipReason::kNeverRan);
      return;
    }
    Draft draft{"job.submitted", created};
    output_.emit(describe(draft));
  }

  void report_start(Time time) {
    Draft draft{"pod.started", time};
    output_.emit(describe(draft)
                     .text(Field::kPod, name_)
                     .text(Field::kNode, spec_["nodeName"].text())
                     .number(Field::kGpus, gpus_.count)
                     .text(Field::kRestart,
                           metadata_["labels"]["jobset.sigs.k8s.io/restart-attempt"].scalar()));
  }

  void report_end(const PodEnd& end) {
    output_.emit(Draft{"pod.ended", end.time}
                     .text(Field::kJob, job_)
                     .text(Field::kPod, name_)
                     .text(Field::kNode, spec_["nodeName"].text())
                     .text(Field::kState, name_of(end.state))
                     .text(Field::kReason, end.reason));
  }

  Draft& describe(Draft& draft) const {
    const JsonValue hardware = spec_["nodeSelector"].first_of(
        {"nvidia.com/gpu.product", "cloud.google.com/gke-accelerator"});
    return draft.text(Field::kJob, job_)
        .text(Field::kTeam, metadata_["namespace"].text())
        .text(Field::kPriority, spec_["priorityClassName"].text())
        .text(Field::kHardware, hardware.text());
  }

  const JsonValue pod_;
  const JsonValue metadata_;
  const JsonValue spec_;
  const std::string_view name_;
  const std::string job_;
  const PodGpus gpus_;
  Output& output_;
};

void read_resource(JsonValue resource, bool is_deleted, Output& output) {
  if (is_pod(resource)) {
    PodReporter{resource, output}.report(is_deleted);
  } else {
    output.skip(SkipReason::kUnrelatedRecord);
  }
}

void read_kubernetes(JsonValue object, Output& output) {
  const std::string_view type = is_watch_event(object) ? object["type"].text() : "";
  if (type == "BOOKMARK" || type == "ERROR") {
    output.skip(SkipReason::kUnrelatedRecord);
  } else if (!type.empty()) {
    read_resource(object["object"], type == "DELETED", output);
  } else if (object["items"].is_array()) {  // A list whose keys are not in the API's order.
    for (const JsonValue item : object["items"].elements()) {
      read_resource(item, /*is_deleted=*/false, output);
    }
  } else {
    read_resource(object, /*is_deleted=*/false, output);
  }
}

}  // namespace

const FormatEntry kKubernetesFormat{
    .format = Format::kKubernetes, .claims_object = is_kubernetes, .read_object = read_kubernetes};

}  // namespace fleetpulse::formats
