#include "answers/metrics/families.h"

#include <algorithm>
#include <utility>

namespace fleetpulse::metrics {

Labels Labels::with(std::string_view name, std::string_view value) const {
  Labels more = *this;
  more.list_.push_back({std::string(name), std::string(value)});
  return more;
}

const std::string* find_label(const prometheus::ClientMetric& series, std::string_view name) {
  const auto found = std::ranges::find(series.label, name, &prometheus::ClientMetric::Label::name);
  return found == series.label.end() ? nullptr : &found->value;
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

void Families::fold(std::string_view label,
                    const std::function<bool(const prometheus::ClientMetric&)>& is_kept,
                    std::span<const std::string_view> summable) {
  for (auto& [name, family] : families_) {
    const bool is_summable = std::ranges::find(summable, name) != summable.end();
    std::map<std::vector<prometheus::ClientMetric::Label>, double> sums;
    for (prometheus::ClientMetric& series : std::exchange(family.metric, {})) {
      if (find_label(series, label) == nullptr || is_kept(series)) {
        family.metric.push_back(std::move(series));
      } else if (is_summable) {
        std::ranges::find(series.label, label, &prometheus::ClientMetric::Label::name)->value =
            kOther;
        sums[series.label] += series.gauge.value;
      }
    }
    for (const auto& [labels, sum] : sums) {
      family.metric.push_back({.label = labels, .counter = {sum}, .gauge = {sum}});
    }
  }
}

std::size_t Families::absorb(Families more, std::size_t max_series) {
  std::vector<prometheus::MetricFamily*> smallest_first;
  smallest_first.reserve(more.families_.size());
  for (auto& [name, family] : more.families_) {
    smallest_first.push_back(&family);
  }
  std::ranges::sort(smallest_first, {}, [](const auto* family) {
    return std::pair(family->metric.size(), std::string_view(family->name));
  });

  // Each metric gets an equal share of the room, and passes on what it does not need.
  std::size_t room = max_series - std::min(max_series, series_count());
  std::size_t waiting = smallest_first.size();
  std::size_t dropped = 0;
  for (prometheus::MetricFamily* family : smallest_first) {
    const std::size_t kept = std::min(family->metric.size(), room / waiting--);
    dropped += family->metric.size() - kept;
    room -= kept;
    family->metric.resize(kept);
  }
  families_.merge(more.families_);
  return dropped;
}

std::size_t Families::series_count() const {
  std::size_t count = 0;
  for (const auto& [name, family] : families_) {
    count += family.metric.size();
  }
  return count;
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
