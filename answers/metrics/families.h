#pragma once

#include <prometheus/metric_family.h>

#include <cstddef>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/time.h"

namespace fleetpulse::metrics {

/// A metric. It is a counter if its name ends in `_total`, and otherwise a gauge.
struct Metric {
  std::string_view name;  ///< Without the `fleetpulse_` prefix.
  std::string_view help;
};

/// The label value that stands for all those past a limit.
inline constexpr std::string_view kOther = "(other)";

/// A series' labels, built up a name at a time: `cluster.with("window", "1h")`.
class Labels {
 public:
  Labels with(std::string_view name, std::string_view value) const;
  const std::vector<prometheus::ClientMetric::Label>& list() const { return list_; }

 private:
  std::vector<prometheus::ClientMetric::Label> list_;
};

/// Null if the series has no such label.
const std::string* find_label(const prometheus::ClientMetric& series, std::string_view name);

/// The series of one scrape, gathered by metric.
class Families {
 public:
  /// A figure that is not known adds no series.
  void add(const Metric& metric, const Labels& labels, std::optional<double> value);
  void add_time(const Metric& metric, const Labels& labels, std::optional<Time> time);

  /// Of the series with `label`, leaves those that are kept. The others are summed under kOther in
  /// the metrics named in `summable`, and dropped from the rest.
  void fold(std::string_view label,
            const std::function<bool(const prometheus::ClientMetric&)>& is_kept,
            std::span<const std::string_view> summable);

  /// Takes over as many series of `more` as leave at most `max_series` in all, cutting its largest
  /// metrics short. Returns how many did not fit. The two have no metric in common.
  std::size_t absorb(Families more, std::size_t max_series);

  /// In order of name.
  std::vector<prometheus::MetricFamily> take() &&;

 private:
  std::size_t series_count() const;

  std::map<std::string_view, prometheus::MetricFamily> families_;
};

}  // namespace fleetpulse::metrics
