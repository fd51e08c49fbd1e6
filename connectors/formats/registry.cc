#include "connectors/formats/registry.h"

#include <algorithm>

namespace fleetpulse::formats {
namespace {

struct Registry {
  Registry() {
    // CSV is last, since its headers are the loosest.
    const Family shared{.formats = {&kPrometheusFormat, &kCsvFormat}};
    for (const Family& family : {job_family(), telemetry_family(), power_family(), shared}) {
      for (const FormatEntry* entry : family.formats) {
        entries[Format::kAuto].push_back(entry);
        entries[entry->format].push_back(entry);
        if (entry->read_log != nullptr) {
          entries[Format::kLog].push_back(entry);
        }
      }
      std::ranges::copy(family.metric_readers, std::back_inserter(metric_readers));
    }
  }

  EnumMap<Format, std::vector<const FormatEntry*>> entries;
  std::vector<MetricReader> metric_readers;
};

const Registry& registry() {
  static const Registry all;
  return all;
}

}  // namespace

FormatList formats_for(Format format) {
  return registry().entries[format];
}

bool has_reader(Format format) {
  return format == Format::kJson || format == Format::kLog || !formats_for(format).empty();
}

bool read_metric(const Metric& metric, Output& output) {
  return std::ranges::any_of(registry().metric_readers,
                             [&](MetricReader read) { return read(metric, output); });
}

}  // namespace fleetpulse::formats
