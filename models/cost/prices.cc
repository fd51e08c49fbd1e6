#include "models/cost/prices.h"

#include <set>

namespace fleetpulse::cost {

std::optional<double> price_at(const Site& site, std::string_view cluster,
                               std::string_view hardware, Time time) {
  return site.hardware.price_at(hardware.empty() ? site.spec_of(cluster).hardware : hardware,
                                cluster, time);
}

std::optional<double> cost_of(const Site& site, std::string_view cluster, std::string_view hardware,
                              double gpu_hours, TimeRange during) {
  if (during.empty()) {
    const std::optional<double> price = price_at(site, cluster, hardware, during.from);
    return price ? std::optional{gpu_hours * *price} : std::nullopt;
  }
  double cost = 0;
  for (const TimeRange span : spans_of_equal_rates(site, cluster, during)) {
    const std::optional<double> price = price_at(site, cluster, hardware, span.from);
    if (!price) {
      return std::nullopt;
    }
    const double share = to_seconds(span.to - span.from) / to_seconds(during.to - during.from);
    cost += gpu_hours * share * *price;
  }
  return cost;
}

std::vector<TimeRange> spans_of_equal_rates(const Site& site, std::string_view cluster,
                                            TimeRange range) {
  if (range.empty()) {
    return {};
  }
  std::set<Time> ends{range.to};
  site.hardware.add_price_changes(cluster, range, ends);
  site.cost_per_kwh.add_changes(cluster, range, ends);
  site.co2e_grams_per_kwh.add_changes(cluster, range, ends);
  std::vector<TimeRange> spans;
  spans.reserve(ends.size());
  for (const Time end : ends) {
    spans.push_back({spans.empty() ? range.from : spans.back().to, end});
  }
  return spans;
}

}  // namespace fleetpulse::cost
