#include "models/cost/availability.h"

#include <algorithm>

namespace fleetpulse::cost {
namespace {

/// Both lists are in order and without overlaps.
std::vector<TimeRange> without(std::span<const TimeRange> ranges,
                               std::span<const TimeRange> holes) {
  std::vector<TimeRange> left;
  for (TimeRange range : ranges) {
    for (auto hole = std::ranges::upper_bound(holes, range.from, {}, &TimeRange::to);
         hole != holes.end() && hole->from < range.to; ++hole) {
      if (range.from < hole->from) {
        left.push_back({range.from, hole->from});
      }
      range.from = hole->to;
    }
    if (!range.empty()) {
      left.push_back(range);
    }
  }
  return left;
}

std::vector<TimeRange> united(std::vector<TimeRange> ranges, std::span<const TimeRange> more) {
  ranges.insert(ranges.end(), more.begin(), more.end());
  std::erase_if(ranges, [](TimeRange range) { return range.empty(); });
  return reliability::merged(std::move(ranges));
}

}  // namespace

Absences absences_of(const reliability::Downtime& downtime, std::vector<TimeRange> maintenance) {
  maintenance = united(std::move(maintenance), {});
  Absences absences{.unplanned = united(without(downtime.broken, maintenance), downtime.faulted)};
  absences.planned = without(united(maintenance, downtime.out_of_service), absences.unplanned);
  return absences;
}

std::optional<double> Uptime::availability() const {
  return total > planned ? std::optional{std::max(1 - down / (total - planned), 0.)} : std::nullopt;
}

std::optional<double> credit_due(const ClusterSpec& spec, const Uptime& uptime,
                                 std::optional<double> downtime_cost,
                                 std::optional<double> capacity_cost) {
  constexpr double kRoundingError = 1e-12;  // So that exactly the target meets it.
  const std::optional<double> availability = uptime.availability();
  if (!spec.availability_target || !availability) {
    return std::nullopt;
  }
  if (*availability + kRoundingError >= *spec.availability_target) {
    return 0;
  }
  if (spec.availability_credits.empty()) {
    const double allowed = (1 - *spec.availability_target) * (uptime.total - uptime.planned);
    return downtime_cost ? std::optional{*downtime_cost * (1 - allowed / uptime.down)}
                         : std::nullopt;
  }
  const auto tier = spec.availability_credits.upper_bound(*availability + kRoundingError);
  if (tier == spec.availability_credits.end()) {
    return 0;
  }
  return capacity_cost ? std::optional{*capacity_cost * tier->second} : std::nullopt;
}

}  // namespace fleetpulse::cost
