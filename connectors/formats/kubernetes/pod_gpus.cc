#include "connectors/formats/kubernetes/pod_gpus.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <span>
#include <utility>

#include "base/numbers.h"
#include "base/text.h"
#include "connectors/formats/format.h"
#include "connectors/formats/kubernetes/pod_labels.h"
#include "connectors/formats/mig.h"

namespace fleetpulse::formats {
namespace {

/// What the quantity of a resource or an annotation measures.
enum class Measure : std::uint8_t {
  kCards,
  kTimeSlices,
  kMigInstances,
  kFractionOfEach,  ///< Of each card that the pod touches.
  kMebibytesOfEach,
  kCardsInAll,
  kMebibytesInAll,
  kUnsized,
};

struct GpuResource {
  std::string_view name;  ///< A prefix, if it ends with `*`.
  Measure measure;
  double scale = 1;
};

using enum Measure;
constexpr double kPercent = 0.01;
constexpr double kMebibytesInGibibyte = 1024;
constexpr double kMebibytesInByte = 1.0 / (1 << 20);

constexpr auto kResources = std::to_array<GpuResource>({
    {"nvidia.com/gpu", kCards},
    {"amd.com/gpu", kCards},
    {"gpu.intel.com/i915", kCards},
    {"gpu.intel.com/xe", kCards},
    {"habana.ai/gaudi", kCards},
    {"nvidia.com/gpu.shared", kTimeSlices},
    {"nvidia.com/mig-*", kMigInstances},
    {"nvidia.com/GRID_*", kUnsized},  // NVIDIA vGPU profiles.
    {"nvidia.com/NVIDIA_*", kUnsized},
    {"nvidia.com/gpucores", kFractionOfEach, kPercent},  // HAMi.
    {"nvidia.com/gpumem-percentage", kFractionOfEach, kPercent},
    {"nvidia.com/gpumem", kMebibytesOfEach},
    {"volcano.sh/vgpu-number", kCards},
    {"volcano.sh/vgpu-cores", kFractionOfEach, kPercent},
    {"volcano.sh/vgpu-memory-percentage", kFractionOfEach, kPercent},
    {"volcano.sh/vgpu-memory", kMebibytesOfEach},
    {"volcano.sh/gpu-number", kCards},
    {"volcano.sh/gpu-memory", kMebibytesOfEach},
    {"koordinator.sh/gpu", kCardsInAll, kPercent},
    {"koordinator.sh/gpu-core", kCardsInAll, kPercent},
    {"koordinator.sh/gpu-memory-ratio", kCardsInAll, kPercent},
    {"koordinator.sh/gpu-memory", kMebibytesInAll, kMebibytesInByte},
    {"aliyun.com/gpu-core.percentage", kCardsInAll, kPercent},
    {"aliyun.com/gpu-mem", kMebibytesOfEach, kMebibytesInGibibyte},
    {"tencent.com/vcuda-core", kCardsInAll, kPercent},
});

/// Run:ai and KAI take shares from annotations.
constexpr auto kAnnotations = std::to_array<GpuResource>({
    {"gpu-fraction", kFractionOfEach},
    {"gpu-memory", kMebibytesOfEach},
    {"gpu-fraction-num-devices", kCards},
});

constexpr std::string_view kNvidiaPrefix = "nvidia.com/";
/// NVIDIA's network operator and passthrough plugin name these under the same prefix as GPUs.
constexpr auto kOtherDeviceWords =
    names("rdma", "roce", "sriov", "hostdev", "mlnx", "mlx", "net", "nic", "rail", "infiniband",
          "/ib", "_ib", "-ib", "nvswitch", "audio");
constexpr auto kAcceleratorWords = names("nvidia.com/", "gpu", "/tpu", "/npu", "/xpu", "/mlu",
                                         "/dcu", "neuron", "ascend", "gaudi");
/// What the names of NVIDIA's products and chips begin with: alone, or before a number.
constexpr auto kNvidiaBrands =
    names("rtx", "gtx", "tesla", "geforce", "quadro", "titan", "pgpu", "t4", "l4", "a2");
constexpr auto kNvidiaSeries =
    names("a", "b", "h", "l", "p", "v", "ad", "ga", "gb", "gh", "gp", "gv", "tu");

bool may_be_accelerator(std::string_view resource) {
  const std::string name = absl::AsciiStrToLower(std::string{resource});
  const auto is_in_name = [&](std::string_view word) { return name.find(word) != name.npos; };
  return std::ranges::any_of(kAcceleratorWords, is_in_name) &&
         std::ranges::none_of(kOtherDeviceWords, is_in_name);
}

/// As in `nvidia.com/a100`, `nvidia.com/gpu-l4` and `nvidia.com/GH100_H100_SXM5_80GB`.
bool names_nvidia_model(std::string_view resource) {
  if (!resource.starts_with(kNvidiaPrefix) || !may_be_accelerator(resource)) {
    return false;
  }
  std::string model = absl::AsciiStrToLower(std::string{resource.substr(kNvidiaPrefix.size())});
  if (model.starts_with("gpu-") || model.starts_with("gpu_")) {
    model.erase(0, 4);
  }
  const std::size_t number = model.find_first_of("0123456789");
  return std::ranges::any_of(kNvidiaBrands, [&](auto brand) { return model.starts_with(brand); }) ||
         (number != std::string::npos && is_digit(model[number + 1]) &&
          std::ranges::count(kNvidiaSeries, model.substr(0, number)) > 0);
}

std::optional<GpuResource> find_resource(std::string_view name,
                                         std::span<const GpuResource> known) {
  const auto found = std::ranges::find_if(known, [&](const GpuResource& each) {
    return each.name.ends_with('*') ? name.starts_with(each.name.substr(0, each.name.size() - 1))
                                    : name == each.name;
  });
  if (found != known.end()) {
    return *found;
  }
  if (known.data() != kResources.data() || !names_nvidia_model(name)) {
    return std::nullopt;
  }
  if (mig_fraction(name)) {
    return GpuResource{name, kMigInstances};
  }
  return GpuResource{name, name.ends_with(".shared") ? kTimeSlices : kCards};
}

/// The API rewrites `3000` as `3k`.
std::optional<double> parse_quantity(std::string_view text) {
  constexpr auto kSuffixes = std::to_array<std::pair<std::string_view, double>>({{"m", 1e-3},
                                                                                 {"k", 1e3},
                                                                                 {"M", 1e6},
                                                                                 {"G", 1e9},
                                                                                 {"Ki", 1 << 10},
                                                                                 {"Mi", 1 << 20},
                                                                                 {"Gi", 1 << 30},
                                                                                 {"Ti", 0x1p40},
                                                                                 {"", 1}});
  const auto* suffix =
      std::ranges::find_if(kSuffixes, [&](const auto& each) { return text.ends_with(each.first); });
  text.remove_suffix(suffix->first.size());
  const auto number = parse_plain<double>(text);
  return number >= 0 && std::isfinite(*number) ? std::optional{*number * suffix->second}
                                               : std::nullopt;
}

/// What one container, or a pod's annotations, ask for.
class Request {
 public:
  explicit Request(const GpuLabels& node) : node_{node} {}

  std::optional<Rejection> read(JsonValue quantities, std::span<const GpuResource> known,
                                std::string_view field) {
    for (const auto& [name, quantity] : quantities.members()) {
      const auto resource = find_resource(name, known);
      if (!resource) {
        continue;
      }
      const auto amount = parse_quantity(quantity.scalar());
      if (!amount) {
        Rejection failure = unexpected_value(name, quantity.scalar(), "a quantity");
        failure.field = field;
        return failure;
      }
      if (*amount > 0) {
        add(name, resource->measure, *amount * resource->scale);
      }
    }
    return std::nullopt;
  }

  GpuAmount amount() const {
    GpuAmount amount = amount_;
    if (cards_in_all_ > 0) {
      amount.count += cards_in_all_;
    } else if (fraction_ > 0) {
      amount.count += std::max(cards_, 1.0) * std::min(fraction_, 1.0);
    } else if (!unsized_memory_.empty()) {
      amount.unsized = unsized_memory_;
    } else if (cards_ > 0) {
      // Under MIG's single strategy and plain time-slicing, a part goes by the name of a whole.
      add_cards(node_.product, cards_ * node_.instance().value_or(1), node_.is_time_sliced(),
                amount);
    }
    return amount;
  }

 private:
  void add(std::string_view name, Measure measure, double quantity) {
    const std::optional<double> instance = mig_fraction(name, node_.product);
    if (measure == kCards) {
      cards_ += quantity;
    } else if (measure == kTimeSlices || (measure == kMigInstances && instance)) {
      add_cards(name, quantity * instance.value_or(1), name.ends_with(".shared"), amount_);
    } else if (measure == kFractionOfEach) {
      fraction_ = std::max(fraction_, quantity);
    } else if (measure == kMebibytesOfEach && node_.memory_mib > 0) {
      fraction_ = std::max(fraction_, quantity / *node_.memory_mib);
    } else if (measure == kMebibytesInAll && node_.memory_mib > 0) {
      cards_in_all_ = std::max(cards_in_all_, quantity / *node_.memory_mib);
    } else if (measure == kMebibytesOfEach || measure == kMebibytesInAll) {
      unsized_memory_ = name;
    } else if (measure == kCardsInAll) {
      cards_in_all_ = std::max(cards_in_all_, quantity);
    } else {
      amount_.unsized = name;
    }
  }

  void add_cards(std::string_view name, double cards, bool is_sliced, GpuAmount& amount) const {
    if (!is_sliced || node_.replicas >= 1) {
      amount.count += is_sliced ? cards / *node_.replicas : cards;
    } else {
      amount.unsized = name;
    }
  }

  const GpuLabels& node_;
  GpuAmount amount_;
  double cards_ = 0;
  double fraction_ = 0;  ///< The largest that is asked for, of compute or of memory.
  double cards_in_all_ = 0;
  std::string_view unsized_memory_;
};

void add_to(GpuAmount& sum, const GpuAmount& part) {
  sum.count += part.count;
  sum.unsized = part.unsized.empty() ? sum.unsized : part.unsized;
}

std::string key_of(std::string_view kind, std::string_view name_space, std::string_view name) {
  return std::string{kind} + ' ' + qualified_name(name_space, name);
}

/// `source` is a device's driver or class, such as `gpu.nvidia.com`.
GpuAmount gpus_of_device(std::string_view source, std::string_view device, double count) {
  if (source.starts_with("mig.") || device.find("-mig-") != std::string_view::npos) {
    const auto instance = mig_fraction(device);
    return instance ? GpuAmount{count * *instance} : GpuAmount{0, std::string{source}};
  }
  return {source.starts_with("gpu.") ? count : 0};
}

/// What was allocated, or else what is asked for, in equal parts for the pods that share it.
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
  PodCounter(JsonValue pod, const GpuInventory& inventory)
      : pod_{pod}, spec_{pod["spec"]}, inventory_{inventory} {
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
      add_to(gpus_.amount, read(pod_["metadata"]["annotations"], kAnnotations, "annotations"));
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
      const GpuAmount amount = read(container["resources"][bound], kResources, bound);
      if (amount.count > 0 || !amount.unsized.empty()) {
        add_to(gpus_.amount, {.unsized = amount.unsized});
        return amount.count;
      }
    }
    for (const auto& [name, quantity] : container["resources"]["limits"].members()) {
      if (may_be_accelerator(name) && parse_quantity(quantity.scalar()) > 0) {
        gpus_.untracked = name;
      }
    }
    return 0;
  }

  GpuAmount read(JsonValue quantities, std::span<const GpuResource> known, std::string_view field) {
    Request request{node_};
    if (auto failure = request.read(quantities, known, field)) {
      gpus_.failure = std::move(failure);
    }
    return request.amount();
  }

  /// A pod's own claim is deleted when the pod ends, and then only the template tells.
  void count_claims() {
    const std::string_view name_space = pod_["metadata"]["namespace"].text();
    std::map<std::string_view, std::string_view> generated;
    for (const JsonValue status : pod_["status"]["resourceClaimStatuses"].elements()) {
      generated[status["name"].text()] = status["resourceClaimName"].text();
    }
    for (const JsonValue claim : spec_["resourceClaims"].elements()) {
      const JsonValue source = claim["source"] ? claim["source"] : claim;
      const JsonValue named = source["resourceClaimName"];
      const std::array keys{
          key_of("ResourceClaim", name_space,
                 named ? named.text() : generated[claim["name"].text()]),
          key_of("ResourceClaimTemplate", name_space, source["resourceClaimTemplateName"].text())};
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
  const GpuInventory& inventory_;
  GpuLabels node_;
  PodGpus gpus_;
};

}  // namespace

void GpuLabels::read(JsonValue labels) {
  const auto take = [](JsonValue label, auto& into, const auto& value) {
    into = label ? value : into;
  };
  const JsonValue name =
      labels.first_of({"nvidia.com/gpu.product", "cloud.google.com/gke-accelerator"});
  take(name, product, std::string{name.text()});
  const JsonValue profile = labels["cloud.google.com/gke-gpu-partition-size"];
  take(profile, partition, std::string{profile.text()});
  const JsonValue sharers = labels.first_of(
      {"nvidia.com/gpu.replicas", "cloud.google.com/gke-max-shared-clients-per-gpu"});
  take(sharers, replicas, sharers.number());
  const JsonValue memory = labels["nvidia.com/gpu.memory"];
  take(memory, memory_mib, memory.number());
}

std::optional<double> GpuLabels::instance() const {
  return mig_fraction(partition.empty() ? product : partition, product);
}

bool GpuInventory::add(JsonValue object) {
  const std::string_view kind = object["kind"].text();
  if (kind == "Node") {
    nodes[std::string{object["metadata"]["name"].text()}].read(object["metadata"]["labels"]);
  } else if (kind == "ResourceClaim") {
    claims[claim_key(object)] = gpus_of_claim(object["spec"], object["status"]);
  } else if (kind == "ResourceClaimTemplate") {
    claims[claim_key(object)] = gpus_of_claim(object["spec"]["spec"], {});
  } else {
    return false;
  }
  return true;
}

std::string claim_key(JsonValue object) {
  const JsonValue metadata = object["metadata"];
  return key_of(object["kind"].text(), metadata["namespace"].text(), metadata["name"].text());
}

PodGpus gpus_of_pod(JsonValue pod, const GpuInventory& inventory) {
  return PodCounter{pod, inventory}.count();
}

}  // namespace fleetpulse::formats
