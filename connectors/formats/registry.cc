#include "connectors/formats/registry.h"

#include <array>
#include <vector>

#include "connectors/formats/exporters/gpu_scrapes.h"
#include "connectors/formats/power/readings.h"

namespace fleetpulse::formats {
namespace {

/// CSV is last, since its headers are the loosest.
constexpr std::array kDetectionOrder{
    &kJobcompFormat,    &kKubernetesFormat, &kSacctFormat,      &kSqueueFormat,   &kSinfoFormat,
    &kKernelFormat,     &kTrainingFormat,   &kNvsentinelFormat, &kTelegrafFormat, &kRedfishFormat,
    &kPrometheusFormat, &kNvidiaSmiFormat,  &kCsvFormat};
static_assert(kDetectionOrder.size() == kCount < Format > -3,
              "all but auto, json and log need an entry");

EnumMap<Format, std::vector<const FormatEntry*>> index_formats() {
  EnumMap<Format, std::vector<const FormatEntry*>> entries;
  for (const FormatEntry* entry : kDetectionOrder) {
    entries[Format::kAuto].push_back(entry);
    entries[entry->format].push_back(entry);
    if (entry->read_log != nullptr) {
      entries[Format::kLog].push_back(entry);
    }
  }
  return entries;
}

}  // namespace

FormatList formats_for(Format format) {
  static const auto entries = index_formats();
  return entries[format];
}

bool read_metric(const Metric& metric, Output& output) {
  GpuScrapes scrapes;
  if (!scrapes.add(metric, std::array{Sample{metric.value, metric.time}}, output)) {
    return read_load(metric, output);
  }
  scrapes.send(output);
  return true;
}

}  // namespace fleetpulse::formats
