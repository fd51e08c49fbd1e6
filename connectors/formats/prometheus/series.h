#pragma once

// What the shapes of Prometheus's data share: a query's answer, an exporter's text, remote write.

#include <cstddef>
#include <optional>
#include <span>
#include <string_view>

#include "connectors/formats/exporters/gpu_scrapes.h"
#include "connectors/formats/json/value.h"
#include "connectors/formats/metric.h"
#include "connectors/formats/output.h"

namespace fleetpulse::formats {

/// Bounds the cost of looking up a series' labels.
inline constexpr std::size_t kMaxSeriesLabels = 256;

/// Reads the `samples` of the series that has the name and labels of `series`. A board's load is
/// sent at once, and a GPU's series wait in `scrapes`.
void read_samples(Metric series, std::span<const Sample> samples, GpuScrapes& scrapes,
                  Output& output);

struct SamplesRead {
  std::size_t count = 0;
  Time newest = kDistantPast;
};

/// Reads the elements of a query's `result`, and sends all their events. `changes` may be null.
SamplesRead read_query_result(std::span<const JsonValue> result, Output& output,
                              XidChanges* changes = nullptr);

/// Whether a trimmed line is a sample with labels, in the text that exporters serve.
bool is_exposed_sample(std::string_view line);
/// Whether a trimmed line is one of that text's `# HELP` or `# TYPE` comments.
bool is_exposed_metadata(std::string_view line);
void read_exposed_line(std::string_view line, Output& output);

}  // namespace fleetpulse::formats
