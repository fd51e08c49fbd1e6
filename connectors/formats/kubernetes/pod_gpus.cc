#include "connectors/formats/kubernetes/pod_gpus.h"

#include <algorithm>
#include <array>
#include <utility>

#include "connectors/formats/kubernetes/pod_labels.h"
#include "connectors/formats/scan.h"
#include "connectors/formats/scheduler/mig.h"

namespace fleetpulse::formats {
namespace {

void add_to(GpuAmount& sum, const GpuAmount& part) {
  sum.count += part.count;
  sum.unsized = part.unsized.empty() ? sum.unsized : part.unsized;
}

std::string key_of(std::string_view kind, std::string_view name_space, std::string_view name) {
  return std::string{kind} + ' ' + qualified_name(name_space, name);
}

/// `source` is a device's driver or class, such as `gpu.nvidia.com`.
GpuAmount gpus_of_device(std::string_view source, std::string_view device, double count) {
  if (source.starts_with("mig.") || mentions(device, "-mig-")) {
    const auto instance = mig_fraction(device);
    return instance ? GpuAmount{count * *instance} : GpuAmount{0, std::string{source}};
  }
  return {source.starts_with("gpu.") ? count : 0};
}

/// The GPUs allocated to a resource claim, or else requested, divided among the pods that share it.
GpuAmount gpus_of_claim(JsonValue spec, JsonValue status) {
  GpuAmount sum;
  const std::vector<JsonValue> devices = status["allocation"]["devices"]["results"].elements();
  for (const JsonValue device : devices) {
    if (device["adminAccess"].boolean() != true) {
      add_to(sum, gpus_of_device(device["driver"].text(), device["device"].text(), 1));
    }
  }
  for (JsonValue request :
       devices.empty() ? spec["devices"]["requests"].elements() : std::vector<JsonValue>{}) {
    const std::vector<JsonValue> choices = request["firstAvailable"].elements();
    request = !choices.empty() ? choices[0] : request["exactly"] ? request["exactly"] : request;
    const std::string_view device_class = request["deviceClassName"].text();
    const GpuAmount asked = gpus_of_device(device_class, "", request["count"].number().value_or(1));
    const bool is_all = request["allocationMode"].text() == "All" && asked.count > 0;
    add_to(sum, is_all ? GpuAmount{0, std::string{device_class}} : asked);
  }
  sum.count /=
      static_cast<double>(std::max<std::size_t>(status["reservedFor"].elements().size(), 1));
  return sum;
}

class PodCounter {
 public:
  PodCounter(JsonValue pod, const GpuInventory& inventory, std::string_view name_space)
      : pod_{pod}, spec_{pod["spec"]}, name_space_{name_space}, inventory_{inventory} {
    const std::string_view name = spec_["nodeName"].text();
    if (const auto node = inventory.nodes.find(name); node != inventory.nodes.end()) {
      node_ = node->second;
    } else if (!name.empty()) {
      gpus_.missing_node = key_of("Node", "", name);
    }
    node_.read(spec_["nodeSelector"]);
  }

  PodGpus count() {
    gpus_.hardware = node_.product;
    count_containers();
    if (!gpus_.has_any()) {
      add_to(gpus_.amount,
             requested_gpus(pod_["metadata"]["annotations"], "annotations", node_, gpus_.failure));
    }
    if (!gpus_.has_any()) {
      count_claims();
    }
    return std::move(gpus_);
  }

 private:
  void count_containers() {
    double sidecars = 0;
    double peak = 0;
    for (const JsonValue init : spec_["initContainers"].elements()) {
      const double own = count_in(init);
      peak = std::max(peak, sidecars + own);
      sidecars += init["restartPolicy"].text() == "Always" ? own : 0;
    }
    double running = sidecars;
    std::pair most{-1.0, false};
    for (const JsonValue container : spec_["containers"].elements()) {
      const bool was_unsized = !gpus_.amount.unsized.empty();
      const double own = count_in(container);
      running += own;
      const bool has_uncounted = container["resources"]["claims"].is_array() ||
                                 was_unsized == gpus_.amount.unsized.empty();
      if (std::pair{own, has_uncounted} > most) {
        most = {own, has_uncounted};
        gpus_.main_container = container["name"].text();
      }
    }
    gpus_.amount.count = std::max(peak, running);
  }

  double count_in(JsonValue container) {
    for (const std::string_view bound : {"limits", "requests"}) {
      const GpuAmount amount =
          requested_gpus(container["resources"][bound], bound, node_, gpus_.failure);
      if (amount.count > 0 || !amount.unsized.empty()) {
        add_to(gpus_.amount, {.unsized = amount.unsized});
        return amount.count;
      }
    }
    if (const auto name = possible_accelerator_in(container["resources"]["limits"]);
        !name.empty()) {
      gpus_.untracked = name;
    }
    return 0;
  }

  /// A pod's own claim is deleted when the pod ends. Its template then gives the GPUs.
  void count_claims() {
    std::map<std::string_view, std::string_view> generated;
    for (const JsonValue status : pod_["status"]["resourceClaimStatuses"].elements()) {
      generated[status["name"].text()] = status["resourceClaimName"].text();
    }
    for (const JsonValue claim : spec_["resourceClaims"].elements()) {
      const JsonValue source = claim["source"] ? claim["source"] : claim;
      const JsonValue named = source["resourceClaimName"];
      const std::array keys{
          key_of("ResourceClaim", name_space_,
                 named ? named.text() : generated[claim["name"].text()]),
          key_of("ResourceClaimTemplate", name_space_, source["resourceClaimTemplateName"].text())};
      const auto* known = std::ranges::find_if(
          keys, [&](const std::string& key) { return inventory_.claims.contains(key); });
      if (known == keys.end()) {
        gpus_.missing_claims.assign(keys.begin(), keys.end());
      } else {
        add_to(gpus_.amount, inventory_.claims.at(*known));
      }
    }
  }

  const JsonValue pod_;
  const JsonValue spec_;
  const std::string_view name_space_;
  const GpuInventory& inventory_;
  GpuLabels node_;
  PodGpus gpus_;
};

}  // namespace

bool GpuInventory::add(std::string_view kind, JsonValue object) {
  if (kind == "Node") {
    nodes[std::string{object["metadata"]["name"].text()}].read(object["metadata"]["labels"]);
  } else if (kind == "ResourceClaim") {
    claims[object_key(kind, object)] = gpus_of_claim(object["spec"], object["status"]);
  } else if (kind == "ResourceClaimTemplate") {
    claims[object_key(kind, object)] = gpus_of_claim(object["spec"]["spec"], {});
  } else {
    return false;
  }
  return true;
}

std::string object_key(std::string_view kind, JsonValue object) {
  const JsonValue metadata = object["metadata"];
  return key_of(kind, metadata["namespace"].text(), metadata["name"].text());
}

PodGpus gpus_of_pod(JsonValue pod, const GpuInventory& inventory, std::string_view name_space) {
  return PodCounter{pod, inventory,
                    name_space.empty() ? pod["metadata"]["namespace"].text() : name_space}
      .count();
}

}  // namespace fleetpulse::formats
