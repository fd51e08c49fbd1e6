#include "connectors/formats/exporters/gpu_series.h"

#include <algorithm>
#include <array>
#include <initializer_list>

#include "connectors/formats/kernel/pci_address.h"
#include "connectors/formats/power/readings.h"
#include "connectors/formats/scan.h"
#include "events/limits.h"

namespace fleetpulse::formats {
namespace {

// Just under DCGM's markers for "no data" in a 32-bit field and in a float.
constexpr double kMostOfInt32 = 0x7fff'ffef;
constexpr double kMostOfFloat = 0x1p47 - 1;
// AMD's marker is a field's greatest value, and its power is a 16-bit field.
constexpr double kMostOfUint16 = 0xfffe;

constexpr std::array<GpuMetric, 9> kDcgmMetrics{{
    {"DCGM_FI_DEV_GPU_UTIL", GpuQuantity::kUtil, 0.01, 100, true},
    {"DCGM_FI_PROF_SM_ACTIVE", GpuQuantity::kSmActive, 1, 1},
    {"DCGM_FI_PROF_PIPE_TENSOR_ACTIVE", GpuQuantity::kTensorActive, 1, 1},
    {"DCGM_FI_DEV_FB_USED", GpuQuantity::kMemoryBytes, kMebibyte, kMostOfInt32, true},
    {"DCGM_FI_DEV_POWER_USAGE", GpuQuantity::kWatts, 1, kMostOfUint16},
    {"DCGM_FI_DEV_TOTAL_ENERGY_CONSUMPTION", GpuQuantity::kEnergyJoules, 1e-3, kMostOfFloat},
    {"DCGM_FI_DEV_XID_ERRORS", GpuQuantity::kXid, 1, kMostOfInt32},
    {"DCGM_FI_DEV_GPU_TEMP", std::nullopt, 1, kMostOfInt32, true},
    {"DCGM_FI_DEV_SM_CLOCK", std::nullopt, 1, kMostOfInt32, true},
}};

/// Which of the three metrics of power a GPU has depends on its model.
constexpr std::array<GpuMetric, 6> kAmdMetrics{{
    {"gpu_gfx_activity", GpuQuantity::kUtil, 0.01, 100},
    {"gpu_used_vram", GpuQuantity::kMemoryBytes, kMebibyte, kMostOfInt32},
    {"gpu_power_usage", GpuQuantity::kWatts, 1, kMostOfUint16},
    {"gpu_package_power", GpuQuantity::kWatts, 1, kMostOfUint16},
    {"gpu_average_package_power", GpuQuantity::kWatts, 1, kMostOfUint16},
    {"gpu_energy_consumed", GpuQuantity::kEnergyJoules, 1e-6, kMaxQuantity},
}};
/// What AMD's example configuration puts before every name.
constexpr std::string_view kAmdPrefix = "amd_";

std::string_view first_label(const Metric& series, std::initializer_list<std::string_view> keys) {
  for (const std::string_view key : keys) {
    if (const std::string_view value = series.label(key); !value.empty()) {
      return value;
    }
  }
  return {};
}

/// Telegraf makes a scraped metric's name its measurement or its field, by `metric_version`.
template <class Metrics>
const GpuMetric* find_metric(const Metrics& metrics, const Metric& series,
                             std::string_view prefix = {}) {
  for (std::string_view name : {series.name, series.field}) {
    take_prefix(name, prefix);
    if (const auto found = std::ranges::find(metrics, name, &GpuMetric::name);
        found != metrics.end()) {
      return &*found;
    }
  }
  return nullptr;
}

std::string_view node_of(const Metric& series, const SourceSettings& source) {
  // On Kubernetes, `Hostname` may be the exporter's pod.
  const std::string_view node =
      first_label(series, {"node", "kubernetes_node", "Hostname", "hostname"});
  if (!node.empty() || !source.node.empty()) {
    return node.empty() ? source.node : node;
  }
  const std::string_view target = series.label("instance");
  return target.substr(0, target.rfind(':'));
}

std::string_view pod_of(const Metric& series) {
  // Prometheus puts `exported_` before an exporter's label that the target has too. The target's
  // own `pod` is the exporter, and is all that an unallocated GPU has.
  const std::string_view pod = first_label(series, {"exported_pod", "pod", "pod_name"});
  return mentions_any(pod, {"dcgm-exporter", "metrics-exporter"}) ? "" : pod;
}

GpuUser user_of(const Metric& series, const SourceSettings& source) {
  // The label `job` is never meant: it names Prometheus's scrape.
  return {std::string{first_label(series, {source.job_field, "hpc_job", "job_id"})},
          std::string{pod_of(series)}};
}

GpuSeries dcgm_series(const GpuMetric& metric, const Metric& series, const SourceSettings& source) {
  GpuSeries found{.metric = metric,
                  .node = node_of(series, source),
                  .index = first_label(series, {"gpu", "UUID"}),
                  .address = pci_address_of(series.label("pci_bus_id")),
 .hardware = series.label("modelName")};
  if (found.address.empty()) {
    found.address = first_label(series, {"UUID", "gpu"});
  }
  // Each MIG instance repeats the whole GPU's power, but has its own activity and memory.
  if (series.label("GPU_I_ID").empty()) {
    found.user = user_of(series, source);
  } else if (metric.quantity < GpuQuantity::kWatts) {
    found.metric.quantity.reset();
  }
  return found;
}

std::optional<GpuSeries> amd_series(const GpuMetric& metric, const Metric& series,
                                    const SourceSettings& source) {
  // A partitioned GPU's sensors are all reported on its first partition, and as 0 on the others.
  const std::string_view index = series.label("gpu_id");
  if (index.empty() || !is_one_of(series.label("gpu_partition_id"), {"", "0", "NA"})) {
    return std::nullopt;
  }
  const bool is_partitioned = is_one_of(lower_case(series.label("gpu_compute_partition_type")),
                                        {"dpx", "tpx", "qpx", "cpx"});
  return GpuSeries{.metric = metric,
                   .node = node_of(series, source),
                   .index = index,
 .hardware = series.label("card_series"),
                   .user = is_partitioned ? GpuUser{} : user_of(series, source)};
}

}  // namespace

std::optional<GpuSeries> identify_gpu_series(const Metric& series, const SourceSettings& source) {
  if (is_one_of(quantity_of(series), {source.power.metric, source.power.field})) {
    return std::nullopt;  // The source says that this is a board's load.
  }
  if (const GpuMetric* metric = find_metric(kDcgmMetrics, series)) {
    return dcgm_series(*metric, series, source);
  }
  const GpuMetric* metric = find_metric(kAmdMetrics, series, kAmdPrefix);
  return metric == nullptr ? std::nullopt : amd_series(*metric, series, source);
}

std::vector<std::string> gpu_metric_names() {
  std::vector<std::string> wanted;
  for (const GpuMetric& metric : kDcgmMetrics) {
    if (metric.quantity) {
      wanted.emplace_back(metric.name);
    }
  }
  for (const GpuMetric& metric : kAmdMetrics) {
    wanted.emplace_back(metric.name);
    wanted.push_back(std::string{kAmdPrefix}.append(metric.name));
  }
  return wanted;
}

}  // namespace fleetpulse::formats
