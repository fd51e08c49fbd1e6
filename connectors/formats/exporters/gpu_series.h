#pragma once

// What the series of dcgm-exporter and of AMD's device metrics exporter mean. Every way in which
// they arrive goes by this one mapping.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "connectors/formats/metric.h"
#include "connectors/formats/source_settings.h"

namespace fleetpulse::formats {

/// The numbers of a `gpu.sample`, and then the Xid gauge.
enum class GpuQuantity : std::uint8_t {
  kUtil,
  kSmActive,
  kTensorActive,
  kMemoryBytes,
  kWatts,
  kEnergyJoules,
  kXid,
};

struct GpuMetric {
  std::string_view name;
  std::optional<GpuQuantity> quantity;
  double scale = 1;  ///< From the exporter's unit to the event's.
  double most = 0;   ///< A greater value is a driver's marker for "no data".
  /// A GPU has no Xid series until its first Xid, so a sample of this metric counts as Xid 0.
  bool implies_no_xid = false;
};

/// Who was using a GPU, as far as its exporter knew. Either may be empty.
struct GpuUser {
  std::string job;
  std::string pod;

  bool operator==(const GpuUser&) const = default;
};

/// One GPU's series of one metric. It views the labels that it was made from.
struct GpuSeries {
  GpuMetric metric;        ///< Without its quantity if that is of only a part of the GPU.
  std::string_view node;   ///< Empty if neither the labels nor the source's settings name one.
  std::string_view index;  ///< Names the GPU in samples, as schedulers do.
  std::string address;     ///< Names the GPU in faults, as the kernel does.
  std::string_view hardware;
  GpuUser user;
};

/// Nothing for a series that is not an exporter's, or says nothing of use.
std::optional<GpuSeries> identify_gpu_series(const Metric& series, const SourceSettings& source);

/// The metrics to ask a server for.
std::vector<std::string> gpu_metric_names();

}  // namespace fleetpulse::formats
