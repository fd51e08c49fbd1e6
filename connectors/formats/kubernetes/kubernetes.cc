// Kubernetes objects: alone, in watch events and in lists.

#include <algorithm>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "base/text.h"
#include "connectors/formats/format.h"
#include "connectors/formats/kubernetes/cluster_view.h"
#include "connectors/formats/kubernetes/pod_labels.h"
#include "connectors/formats/kubernetes/pod_list.h"
#include "connectors/formats/kubernetes/yaml.h"
#include "connectors/formats/scan.h"
#include "events/limits.h"

namespace fleetpulse::formats {
namespace {

constexpr auto kWatchTypes = names("ADDED", "MODIFIED", "DELETED", "BOOKMARK", "ERROR");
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

/// Reads the objects of one input. A pod's node and claims may come before it or after.
class ResourceReader {
 public:
  void read(JsonValue resource, std::string_view watch_type, Output& output) {
    if (is_pod(resource)) {
      PodGpus gpus = view_.gpus_of(resource);
      const bool may_have_gpus = gpus.has_any() || !gpus.missing_claims.empty();
      read_pod(resource, std::move(gpus), watch_type, /*may_postpone=*/true, output);
      output.memory<PodList>().add(resource, may_have_gpus ? job_of_pod(resource) : "",
                                   watch_type == "DELETED", output);
      return;
    }
    const std::string_view kind = resource["kind"].text();
    if (std::optional<ListedJob> wait = view_.read(kind, resource, watch_type, output)) {
      output.memory<PodList>().add_wait(*std::move(wait));
    }
    if (const auto awaited = waiting_for_.extract(object_key(kind, resource))) {
      resume_each(awaited.mapped(), output);
    }
    if (kind == "Node" && missed_nodes_.erase(object_key(kind, resource)) > 0) {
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
      view_.report_pod(pod, std::move(gpus), watch_type, output);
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
      read_pod(parsed, view_.gpus_of(parsed), pod.watch_type, may_postpone, output);
    }
  }

  ClusterView view_;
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
