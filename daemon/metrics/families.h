#pragma once

#include <prometheus/metric_family.h>

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "events/time.h"

namespace fleetpulse::metrics {

/// A metric. It is a counter if its name ends in `_total`, and otherwise a gauge.
struct Metric {
  std::string_view name;  ///< Without the `fleetpulse_` prefix.
  std::string_view help;
};

/// A series' labels, built up a name at a time: `cluster.with("window", "1h")`.
class Labels {
 public:
  Labels with(std::string_view name, std::string_view value) const;
  const std::vector<prometheus::ClientMetric::Label>& list() const { return list_; }

 private:
  std::vector<prometheus::ClientMetric::Label> list_;
};

/// The series of one scrape, gathered by metric.
class Families {
 public:
  /// A figure that is not known adds no series.
  void add(const Metric& metric, const Labels& labels, std::optional<double> value);
  void add_time(const Metric& metric, const Labels& labels, std::optional<Time> time);

  /// In order of name.
  std::vector<prometheus::MetricFamily> take() &&;

 private:
  std::map<std::string_view, prometheus::MetricFamily> families_;
};

}  // namespace fleetpulse::metrics
