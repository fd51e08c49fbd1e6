#include "connectors/formats/kubernetes/gpu_resources.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <span>

#include "base/numbers.h"
#include "base/text.h"
#include "connectors/formats/format.h"
#include "connectors/formats/scan.h"
#include "connectors/formats/scheduler/mig.h"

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
/// NVIDIA's network operator and passthrough plugin put other devices under `nvidia.com/` too.
constexpr auto kOtherDeviceWords =
    names("rdma", "roce", "sriov", "hostdev", "mlnx", "mlx", "net", "nic", "rail", "infiniband",
          "/ib", "_ib", "-ib", "nvswitch", "audio");
constexpr auto kAcceleratorWords = names("nvidia.com/", "gpu", "/tpu", "/npu", "/xpu", "/mlu",
                                         "/dcu", "neuron", "ascend", "gaudi");
/// Names of NVIDIA products begin with a brand, or with a series and then a number.
constexpr auto kNvidiaBrands =
    names("rtx", "gtx", "tesla", "geforce", "quadro", "titan", "pgpu", "t4", "l4", "a2");
constexpr auto kNvidiaSeries =
    names("a", "b", "h", "l", "p", "v", "ad", "ga", "gb", "gh", "gp", "gv", "tu");

bool may_be_accelerator(std::string_view resource) {
  const std::string name = lower_case(resource);
  return mentions_any(name, kAcceleratorWords) && !mentions_any(name, kOtherDeviceWords);
}

/// As in `nvidia.com/a100`, `nvidia.com/gpu-l4` and `nvidia.com/GH100_H100_SXM5_80GB`.
bool names_nvidia_model(std::string_view resource) {
  if (!resource.starts_with(kNvidiaPrefix) || !may_be_accelerator(resource)) {
    return false;
  }
  std::string model = lower_case(resource.substr(kNvidiaPrefix.size()));
  if (model.starts_with("gpu-") || model.starts_with("gpu_")) {
    model.erase(0, 4);
  }
  const std::size_t number = model.find_first_of("0123456789");
  return std::ranges::any_of(kNvidiaBrands, [&](auto brand) { return model.starts_with(brand); }) ||
         (number != std::string::npos && is_digit(model[number + 1]) &&
          is_one_of(model.substr(0, number), kNvidiaSeries));
}

std::optional<GpuResource> find_resource(std::string_view name, bool is_annotation) {
  const auto known = is_annotation ? std::span<const GpuResource>{kAnnotations} : kResources;
  const auto found = std::ranges::find_if(known, [&](const GpuResource& each) {
    return each.name.ends_with('*') ? name.starts_with(each.name.substr(0, each.name.size() - 1))
                                    : name == each.name;
  });
  if (found != known.end()) {
    return *found;
  }
  if (is_annotation || !names_nvidia_model(name)) {
    return std::nullopt;
  }
  if (mig_fraction(name)) {
    return GpuResource{name, kMigInstances};
  }
  return GpuResource{name, name.ends_with(".shared") ? kTimeSlices : kCards};
}

/// Reads a Kubernetes quantity such as `8`, `3k` or `16Gi`.
std::optional<double> parse_quantity(std::string_view text) {
  static constexpr WordTable<double> kSuffixes{{"m", 1e-3},    {"k", 1e3},     {"M", 1e6},
                                               {"G", 1e9},     {"Ki", 0x1p10}, {"Mi", 0x1p20},
                                               {"Gi", 0x1p30}, {"Ti", 0x1p40}, {"", 1}};
  const auto* suffix =
      std::ranges::find_if(kSuffixes, [&](const auto& each) { return text.ends_with(each.word); });
  text.remove_suffix(suffix->word.size());
  const auto number = parse_plain<double>(text);
  return number >= 0 && std::isfinite(*number) ? std::optional{*number * suffix->meaning}
                                               : std::nullopt;
}

/// What one container, or a pod's annotations, ask for.
class Request {
 public:
  explicit Request(const GpuLabels& node) : node_{node} {}

  GpuAmount amount() const {
    GpuAmount amount = amount_;
    if (cards_in_all_ > 0) {
      amount.count += cards_in_all_;
    } else if (fraction_ > 0) {
      amount.count += std::max(cards_, 1.0) * std::min(fraction_, 1.0);
    } else if (!unsized_memory_.empty()) {
      amount.unsized = unsized_memory_;
    } else if (cards_ > 0) {
      // Under MIG's single strategy and plain time-slicing, `nvidia.com/gpu` is part of a GPU.
      add_cards(node_.product, cards_ * node_.instance().value_or(1), node_.is_time_sliced(),
                amount);
    }
    return amount;
  }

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

 private:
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

}  // namespace

void GpuLabels::read(JsonValue labels) {
  if (const auto name = labels.first_of({kGpuTypeLabels[0], kGpuTypeLabels[1]})) {
    product = name.text();
  }
  if (const auto profile = labels["cloud.google.com/gke-gpu-partition-size"]) {
    partition = profile.text();
  }
  if (const auto sharers = labels.first_of(
          {"nvidia.com/gpu.replicas", "cloud.google.com/gke-max-shared-clients-per-gpu"})) {
    replicas = sharers.number();
  }
  if (const auto memory = labels["nvidia.com/gpu.memory"]) {
    memory_mib = memory.number();
  }
}

std::optional<double> GpuLabels::instance() const {
  return mig_fraction(partition.empty() ? product : partition, product);
}

GpuAmount requested_gpus(JsonValue quantities, std::string_view field, const GpuLabels& node,
                         std::optional<Rejection>& failure) {
  Request request{node};
  for (const auto& [name, quantity] : quantities.members()) {
    const auto resource = find_resource(name, field == "annotations");
    if (!resource) {
      continue;
    }
    const auto amount = parse_quantity(quantity.scalar());
    if (!amount) {
      failure = unexpected_value(name, quantity.scalar(), "a quantity");
      failure->field = field;
      break;
    }
    if (*amount > 0) {
      request.add(name, resource->measure, *amount * resource->scale);
    }
  }
  return request.amount();
}

std::string_view possible_accelerator_in(JsonValue limits) {
  std::string_view found;
  for (const auto& [name, quantity] : limits.members()) {
    found = may_be_accelerator(name) && parse_quantity(quantity.scalar()) > 0 ? name : found;
  }
  return found;
}

}  // namespace fleetpulse::formats
