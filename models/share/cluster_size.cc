#include "models/share/cluster_size.h"

#include <algorithm>
#include <cmath>
#include <iterator>

#include "models/share/period.h"

namespace fleetpulse::share {
namespace {

/// A complete list of nodes may still lack a few that are away for repair.
constexpr double kLeastListedRatio = 0.9;

}  // namespace

double ClusterSize::at(Time time) const {
  const auto next = gpus_from.upper_bound(time);
  return next == gpus_from.begin() ? gpus : std::prev(next)->second;
}

Time ClusterSize::next_change(Time time) const {
  const auto next = gpus_from.upper_bound(time);
  return next == gpus_from.end() ? kDistantFuture : next->first;
}

std::vector<std::pair<TimeRange, double>> ClusterSize::parts_of(TimeRange range) const {
  std::vector<std::pair<TimeRange, double>> parts;
  for (Time from = range.from; from < range.to; from = next_change(from)) {
    parts.emplace_back(TimeRange{from, std::min(range.to, next_change(from))}, at(from));
  }
  return parts;
}

double ClusterSize::gpu_hours(TimeRange range) const {
  double sum = 0;
  for (const auto& [part, its_gpus] : parts_of(range)) {
    sum += its_gpus * to_hours(part.to - part.from);
  }
  return sum;
}

double ClusterSize::most_gpus(TimeRange range) const {
  double most = at(range.from);
  for (const auto& [part, its_gpus] : parts_of(range)) {
    most = std::max(most, its_gpus);
  }
  return most;
}

ClusterSize sum_of(std::span<const Installed> parts) {
  std::map<Time, double> changes;
  for (const auto& [during, gpus] : parts) {
    if (!during.empty()) {
      changes[during.from] += gpus;
      changes[during.to] -= gpus;
    }
  }
  ClusterSize size{changes[kDistantPast]};
  double gpus = 0;
  for (const auto& [time, change] : changes) {
    gpus += change;
    if (change != 0 && kDistantPast < time && time < kDistantFuture) {
      size.gpus_from[time] = gpus;
    }
  }
  return size;
}

std::optional<ClusterSize> reconcile_size(ClusterSize of_nodes, double configured_gpus) {
  if (of_nodes.most_gpus({}) < kLeastListedRatio * configured_gpus) {
    return std::nullopt;
  }
  double shift = configured_gpus - of_nodes.gpus;
  for (const auto& [time, gpus] : of_nodes.gpus_from) {
    shift = std::abs(configured_gpus - gpus) < std::abs(shift) ? configured_gpus - gpus : shift;
  }
  of_nodes.gpus = std::max(of_nodes.gpus + shift, 0.);
  for (auto& [time, gpus] : of_nodes.gpus_from) {
    gpus = std::max(gpus + shift, 0.);
  }
  return of_nodes;
}

}  // namespace fleetpulse::share
