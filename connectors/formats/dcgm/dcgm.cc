// dcgm-exporter's Xid gauge. The gauge keeps its code long after a fault, and samples come out of
// order. Each sample is therefore sent as it is, and the fold finds the changes in time order.

#include <algorithm>

#include "connectors/formats/format.h"
#include "connectors/formats/kernel/pci_address.h"
#include "connectors/formats/source_settings.h"

namespace fleetpulse::formats {
namespace {

constexpr std::string_view kGauge = "DCGM_FI_DEV_XID_ERRORS";
/// A GPU has no Xid series until its first Xid. A sample of one of these metrics counts as Xid 0.
constexpr auto kAlwaysExported = names("DCGM_FI_DEV_GPU_TEMP", "DCGM_FI_DEV_GPU_UTIL",
                                       "DCGM_FI_DEV_SM_CLOCK", "DCGM_FI_DEV_FB_USED");
/// The smallest of DCGM's markers for "no data": the one for 32-bit fields.
constexpr double kLeastBlankValue = 0x7fff'fff0;

std::string_view first_label(const Metric& metric, std::initializer_list<std::string_view> keys) {
  for (const std::string_view key : keys) {
    if (const std::string_view value = metric.label(key); !value.empty()) {
      return value;
    }
  }
  return {};
}

}  // namespace

bool read_xid_gauge(const Metric& metric, Output& output) {
  // Telegraf makes a scraped metric's name its measurement or its field, by `metric_version`.
  const auto is = [&](std::string_view name) {
    return metric.name == name || metric.field == name;
  };
  const bool is_gauge = is(kGauge);
  if (!is_gauge && std::ranges::none_of(kAlwaysExported, is)) {
    return false;
  }
  if (!metric.value || *metric.value >= kLeastBlankValue) {
    output.skip(SkipReason::kNullReading);
    return true;
  }
  // On Kubernetes, `Hostname` may be the exporter's pod.
  std::string_view node = first_label(metric, {"node", "kubernetes_node", "Hostname", "hostname"});
  node = node.empty() ? source_of(output.options()).node : node;
  if (node.empty() && !is_gauge) {
    return false;
  }
  if (node.empty()) {
    output.reject_field("node", "is missing: the sample has no label Hostname, hostname or node",
                        RejectReason::kMissingField);
    return true;
  }
  const std::string address = pci_address_of(metric.label("pci_bus_id"));
  output.emit(
      Draft{"gpu.last_xid", output.settle_time(metric.time)}
          .text(Field::kNode, node)
          .text(Field::kGpu, address.empty() ? first_label(metric, {"UUID", "gpu"}) : address)
          .number(Field::kXid, is_gauge ? metric.value : 0));
  return true;
}

}  // namespace fleetpulse::formats
