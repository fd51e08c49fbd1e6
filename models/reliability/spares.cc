#include "models/reliability/spares.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <ranges>
#include <set>

#include "models/reliability/statistics.h"

namespace fleetpulse::reliability {
namespace {

constexpr double kRoundingError = 1e-9;
constexpr std::int64_t kMaxSpareNodesPerDomain = 4;
constexpr std::int64_t kSpareCountsTried = 40;

/// Rounded up to six significant bits, which bounds the size of a large fleet's profile.
std::int64_t coarse(std::int64_t count) {
  const auto step = static_cast<std::int64_t>(
      std::max<std::uint64_t>(std::bit_floor(static_cast<std::uint64_t>(count)) / 32, 1));
  return (count + step - 1) / step * step;
}

/// The nodes that are down at one moment.
class DownNodes {
 public:
  explicit DownNodes(std::span<const std::int64_t> rack_nodes)
      : rack_nodes_(rack_nodes), down_by_rack_(rack_nodes.size()) {}

  void change(std::size_t rack, int by) {
    down += by;
    if (rack != NodeOutage::kNoRack) {
      count_if_failed(rack, -1);
      down_by_rack_[rack] += by;
      count_if_failed(rack, 1);
    }
  }

  std::int64_t down = 0;
  std::int64_t nodes_in_failed_racks = 0;
  std::int64_t down_in_failed_racks = 0;

 private:
  /// A rack has failed if several of its nodes, and more than half, are down.
  void count_if_failed(std::size_t rack, int sign) {
    if (down_by_rack_[rack] > 1 && 2 * down_by_rack_[rack] > rack_nodes_[rack]) {
      nodes_in_failed_racks += sign * rack_nodes_[rack];
      down_in_failed_racks += sign * down_by_rack_[rack];
    }
  }

  std::span<const std::int64_t> rack_nodes_;
  std::vector<std::int64_t> down_by_rack_;
};

double ratio(std::int64_t part, std::int64_t whole) {
  return whole > 0 ? std::min(static_cast<double>(part) / static_cast<double>(whole), 1.) : 1;
}

/// The least count from 0 to `most` that is enough, else `most`. `is_enough` must hold for
/// every count above one for which it holds.
template <class IsEnough>
std::int64_t least_enough(std::int64_t most, IsEnough is_enough) {
  std::int64_t least = 0;
  while (least < most) {
    const std::int64_t middle = least + (most - least) / 2;
    if (is_enough(middle)) {
      most = middle;
    } else {
      least = middle + 1;
    }
  }
  return least;
}

}  // namespace

Geometry Geometry::with_spare_share(double share) const {
  Geometry spared = *this;
  spared.spare_racks =
      std::llround(std::ceil(share * static_cast<double>(working_racks()) - kRoundingError));
  return spared;
}

OutageProfile::OutageProfile(std::span<const NodeOutage> outages, TimeRange range,
                             std::int64_t nodes, std::span<const std::int64_t> rack_nodes)
    : nodes_(nodes) {
  struct Step {
    Time time;
    int change;
    std::size_t rack;
  };
  std::vector<Step> steps{{range.to, 0, NodeOutage::kNoRack}};
  for (const auto& [during, rack] : outages) {
    steps.push_back({std::max(during.from, range.from), 1, rack});
    steps.push_back({std::min(during.to, range.to), -1, rack});
  }
  std::ranges::sort(steps, {}, &Step::time);

  DownNodes current{rack_nodes};
  Time reached = range.from;
  for (const Step& step : steps) {
    if (step.time > reached) {
      const double share = to_seconds(step.time - reached) / to_seconds(range.to - range.from);
      time_by_nodes_down_[current.down] += share;
      time_by_failure_pattern_[{coarse(current.nodes_in_failed_racks),
                                coarse(current.down - current.down_in_failed_racks)}] += share;
      reached = step.time;
    }
    current.change(step.rack, step.change);
  }
}

double OutageProfile::mean_nodes_down() const {
  double mean = 0;
  for (const auto& [down, share] : time_by_nodes_down_) {
    mean += static_cast<double>(down) * share;
  }
  return mean;
}

std::int64_t OutageProfile::spare_nodes(double share) const {
  double uncovered = 0;
  for (const auto& [down, time] : time_by_nodes_down_ | std::views::reverse) {
    uncovered += time;
    if (uncovered > (1 - share) * (1 + kRoundingError)) {
      return down;
    }
  }
  return 0;
}

std::int64_t OutageProfile::spare_nodes_if_independent(double share) const {
  const double mean = mean_nodes_down();
  return least_enough(
      nodes_, [&](std::int64_t spares) { return poisson_tail(spares + 1, mean) <= 1 - share; });
}

double OutageProfile::chance_whole(const Geometry& geometry, std::int64_t node_gpus) const {
  const std::int64_t nodes_per_rack = geometry.domain_gpus / node_gpus;
  const std::int64_t spare_per_rack = (geometry.domain_gpus - geometry.slice_gpus) / node_gpus;
  double chance = 0;
  for (const auto& [pattern, time] : time_by_failure_pattern_) {
    const auto [in_failed_racks, down_elsewhere] = pattern;
    const double rack_forms_slice = (1 - ratio(in_failed_racks, nodes_)) *
                                    binomial_cdf(spare_per_rack, nodes_per_rack,
                                                 ratio(down_elsewhere, nodes_ - in_failed_racks));
    chance += time * binomial_cdf(geometry.spare_racks, geometry.racks(), 1 - rack_forms_slice);
  }
  return std::min(chance, 1.);
}

double SpareChoice::working_share() const {
  return chance_whole * ratio(geometry.job_gpus, geometry.provisioned_gpus());
}

std::vector<SpareChoice> spare_choices(const OutageProfile& outages, const Geometry& asked,
                                       std::int64_t node_gpus, double confidence) {
  const auto weigh = [&](std::int64_t slice_gpus, std::int64_t spare_racks) {
    const Geometry geometry{asked.job_gpus, asked.domain_gpus, slice_gpus, spare_racks};
    const double chance = outages.chance_whole(geometry, node_gpus);
    return SpareChoice{geometry, chance, geometry == asked, chance >= confidence};
  };
  std::set<std::int64_t> slices{asked.slice_gpus};
  for (std::int64_t spare = 0; spare <= kMaxSpareNodesPerDomain; ++spare) {
    if (2 * spare * node_gpus <= asked.domain_gpus) {
      slices.insert(asked.domain_gpus - spare * node_gpus);
    }
  }

  std::vector<SpareChoice> choices;
  for (const std::int64_t slice : slices) {
    const std::int64_t most = 2 * Geometry{asked.job_gpus, asked.domain_gpus, slice}.racks() + 2;
    const std::int64_t enough =
        least_enough(most, [&](std::int64_t spares) { return weigh(slice, spares).is_enough; });
    SpareChoice best = weigh(slice, enough);
    for (std::int64_t spares = 0; spares < enough; spares += 1 + enough / kSpareCountsTried) {
      best = std::ranges::max(best, weigh(slice, spares), {}, &SpareChoice::working_share);
    }
    std::set<std::int64_t> counts{enough, best.geometry.spare_racks};
    if (slice == asked.slice_gpus) {
      counts.insert(asked.spare_racks);
    }
    for (const std::int64_t spares : counts) {
      choices.push_back(weigh(slice, spares));
    }
  }
  std::ranges::stable_sort(choices, std::greater{}, &SpareChoice::working_share);
  return choices;
}

}  // namespace fleetpulse::reliability
