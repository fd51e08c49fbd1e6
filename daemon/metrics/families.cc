#include "daemon/metrics/families.h"

#include <utility>

namespace fleetpulse::metrics {

Labels Labels::with(std::string_view name, std::string_view value) const {
  Labels more = *this;
  more.list_.push_back({std::string(name), std::string(value)});
  return more;
}

void Families::add(const Metric& metric, const Labels& labels, std::optional<double> value) {
  if (!value) {
    return;
  }
  prometheus::MetricFamily& family = families_[metric.name];
  if (family.name.empty()) {
    family.name = "fleetpulse_" + std::string(metric.name);
    family.help = metric.help;
    family.type = metric.name.ends_with("_total") ? prometheus::MetricType::Counter
                                                  : prometheus::MetricType::Gauge;
  }
  family.metric.push_back({.label = labels.list(), .counter = {*value}, .gauge = {*value}});
}

void Families::add_time(const Metric& metric, const Labels& labels, std::optional<Time> time) {
  if (time) {
    add(metric, labels, to_seconds(time->time_since_epoch()));
  }
}

std::vector<prometheus::MetricFamily> Families::take() && {
  std::vector<prometheus::MetricFamily> all;
  all.reserve(families_.size());
  for (auto& [name, family] : families_) {
    all.push_back(std::move(family));
  }
  return all;
}

}  // namespace fleetpulse::metrics
