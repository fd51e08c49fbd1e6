// Kubernetes pods: alone, in watch events and in lists.

#include <algorithm>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "base/text.h"
#include "connectors/formats/format.h"
#include "connectors/formats/kubernetes/pod_gpus.h"
#include "connectors/formats/kubernetes/pod_labels.h"
#include "connectors/formats/kubernetes/pod_list.h"
#include "connectors/formats/kubernetes/pod_runs.h"
#include "connectors/formats/kubernetes/yaml.h"
#include "connectors/formats/scan.h"
#include "events/limits.h"

namespace fleetpulse::formats {
namespace {

constexpr auto kWatchTypes = names("ADDED", "MODIFIED", "DELETED", "BOOKMARK", "ERROR");
/// Run:ai and KAI hold each shared GPU with a pod in these namespaces. Only the sharing pods count.
constexpr auto kReservationNamespaces = names("kai-resource-reservation", "runai-reservation");
constexpr std::size_t kMaxPostponedBytes = 64 * kMebibyte;

bool is_watch_event(JsonValue object) {
  return object["object"].is_object() && is_one_of(object["type"].text(), kWatchTypes);
}

/// The API leaves `kind` out of the items of a list.
bool is_pod(JsonValue object) {
  return object["kind"] ? object["kind"].text() == "Pod" : object["spec"]["containers"].is_array();
}

bool is_kubernetes(JsonValue object) {
  return is_pod(object) || is_watch_event(object) ||
         (object["kind"] && (object["metadata"].is_object() || object["items"].is_array()));
}

std::string job_of(JsonValue pod) {
  const JsonValue metadata = pod["metadata"];
  return job_of_pod(metadata["namespace"].text(), metadata["name"].text(), metadata["labels"],
                    metadata["annotations"]);
}

class PodReporter {
 public:
  PodReporter(JsonValue pod, PodGpus gpus, Output& output)
      : pod_{pod}, gpus_{std::move(gpus)}, output_{output} {}

  /// `watch_type` is empty for a pod that is in no watch event.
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
    const std::optional<Time> created = pod_time(metadata_["creationTimestamp"]);
    const bool waits = runs.empty() && !has_final_phase(pod_) && !is_held();
    if (created && (waits || (!runs.empty() && runs[0].start > created))) {
      Draft draft{"job.submitted", created};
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
    output_.emit(Draft{"pod.ended", end.time}
                     .text(Field::kJob, job_)
                     .text(Field::kPod, name_)
                     .text(Field::kNode, spec_["nodeName"].text())
                     .text(Field::kState, name_of(end.state))
                     .text(Field::kReason, end.reason));
  }

  Draft& describe(Draft& draft) const {
    const double gpus = gpus_.amount.count;
    return draft.text(Field::kJob, job_)
        .text(Field::kPod, name_)
        .number(Field::kGpus, gpus > 0 ? std::optional{gpus} : std::nullopt)
        .text(Field::kTeam, metadata_["namespace"].text())
        .text(Field::kPriority, spec_["priorityClassName"].text())
        .text(Field::kHardware, gpus_.hardware);
  }

  const JsonValue pod_;
  const JsonValue metadata_ = pod_["metadata"];
  const JsonValue spec_ = pod_["spec"];
  const std::string_view name_ = metadata_["name"].text();
  const std::string job_ = job_of(pod_);
  const PodGpus gpus_;
  Output& output_;
};

/// Reads the objects of one input. A pod's node and claims may come before it or after.
class ResourceReader {
 public:
  void read(JsonValue resource, std::string_view watch_type, Output& output) {
    if (is_pod(resource)) {
      PodGpus gpus = gpus_of_pod(resource, inventory_);
      const bool may_have_gpus = gpus.has_any() || !gpus.missing_claims.empty();
      read_pod(resource, std::move(gpus), watch_type, /*may_postpone=*/true, output);
      output.memory<PodList>().add(resource, may_have_gpus ? job_of(resource) : "",
                                   watch_type == "DELETED", output);
    } else if (!inventory_.add(resource)) {
      output.skip(SkipReason::kUnrelatedRecord);
    } else if (const auto awaited = waiting_for_.extract(object_key(resource))) {
      resume_each(awaited.mapped(), output);
    }
    if (resource["kind"].text() == "Node" && missed_nodes_.erase(object_key(resource)) > 0) {
      warn_if_divided(resource, output);
    }
  }

 private:
  struct Postponed {
    std::string json;
    std::string watch_type;
    std::int64_t line = 0;
  };

  static void warn_if_divided(JsonValue node, Output& output) {
    GpuLabels labels;
    labels.read(node["metadata"]["labels"]);
    if (labels.is_time_sliced() || labels.instance()) {
      output.warn(WarningKind::kAssumption,
                  "the node " + quote(node["metadata"]["name"].text()) +
                      " divides its GPUs, but came after pods whose shares may have been counted "
                      "as whole GPUs; list nodes before pods");
    }
  }

  void read_pod(JsonValue pod, PodGpus gpus, std::string_view watch_type, bool may_postpone,
                Output& output) {
    auto& list = output.memory<PodList>();
    const bool lacks_node = gpus.has_any() && !gpus.failure && !gpus.missing_node.empty();
    // Only a list whose items name their kinds can hold nodes too. A watch is never delayed.
    const bool awaits_node = lacks_node && list.is_open() && pod["kind"];
    if ((gpus.missing_claims.empty() && !awaits_node) || !may_postpone ||
        postponed_bytes_ > kMaxPostponedBytes) {
      if (lacks_node) {
        missed_nodes_.insert(gpus.missing_node);
      }
      PodReporter{pod, std::move(gpus), output}.report(watch_type);
      return;
    }
    if (last_number_ == 0) {
      list.on_end = [this, &output] { resume_each(std::exchange(awaiting_nodes_, {}), output); };
      output.defer([this, &output] {
        while (!postponed_.empty()) {
          resume(postponed_.begin()->first, /*may_postpone=*/false, output);
        }
      });
    }
    Postponed& kept = postponed_[++last_number_];
    kept = {pod.json(), std::string{watch_type}, output.line()};
    postponed_bytes_ += kept.json.size();
    for (const std::string& key : gpus.missing_claims) {
      waiting_for_[key].push_back(last_number_);
    }
    if (awaits_node) {
      awaiting_nodes_.push_back(last_number_);
    }
  }

  void resume_each(const std::vector<std::size_t>& numbers, Output& output) {
    for (const std::size_t number : numbers) {
      resume(number, /*may_postpone=*/true, output);
    }
    postponed_bytes_ = postponed_.empty() ? 0 : postponed_bytes_;
  }

  void resume(std::size_t number, bool may_postpone, Output& output) {
    if (const auto found = postponed_.extract(number)) {
      const Postponed& pod = found.mapped();
      output.begin_record({.line = pod.line});
      JsonDocument document;
      const JsonValue parsed = document.parse(pod.json).value_or(JsonValue{});
      read_pod(parsed, gpus_of_pod(parsed, inventory_), pod.watch_type, may_postpone, output);
    }
  }

  GpuInventory inventory_;
  std::map<std::size_t, Postponed> postponed_;  ///< Pods that await a claim or a node, by number.
  std::map<std::string, std::vector<std::size_t>> waiting_for_;  ///< By the claim's `object_key`.
  std::vector<std::size_t> awaiting_nodes_;                      ///< Resumed when the list ends.
  std::set<std::string> missed_nodes_;  ///< Keys of nodes whose pods were reported without them.
  std::size_t last_number_ = 0;
  /// Bytes postponed since `postponed_` was last empty. Bounds both memory and repeated reading.
  std::size_t postponed_bytes_ = 0;
};

void read_kubernetes(JsonValue object, Output& output) {
  auto& reader = output.memory<ResourceReader>();
  const std::string_view type = is_watch_event(object) ? object["type"].text() : "";
  if (type == "BOOKMARK" || type == "ERROR") {
    output.skip(SkipReason::kUnrelatedRecord);
  } else if (!type.empty()) {
    reader.read(object["object"], type, output);
  } else if (object["items"].is_array()) {  // A list whose keys are not in the API's order.
    auto& pods = output.memory<PodList>();
    pods.begin(/*is_empty=*/false, output);
    for (const JsonValue item : object["items"].elements()) {
      reader.read(item, "", output);
    }
    pods.end(!object["metadata"]["continue"].text().empty(), output);
  } else {
    reader.read(object, "", output);
  }
}

}  // namespace

const FormatEntry kKubernetesFormat{.format = Format::kKubernetes,
                                    .claims_object = is_kubernetes,
                                    .read_object = read_kubernetes,
                                    .claims_line = begins_kubernetes_yaml};

}  // namespace fleetpulse::formats
