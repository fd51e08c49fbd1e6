#include "models/activity/holds.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "events/node_name.h"

namespace fleetpulse::activity {
namespace {

using Holds = std::span<const Hold* const>;

/// When the entry at `index` of an attempt's sizes or placements was in force.
TimeRange in_force(const auto& entries, std::size_t index) {
  return {entries[index].from,
          index + 1 < entries.size() ? entries[index + 1].from : kDistantFuture};
}

/// The one job's hold among those that match. Null if there is none, or jobs compete.
const Hold* sole_hold(Holds holds, const auto& matches) {
  const Hold* found = nullptr;
  for (const Hold* hold : holds) {
    if (matches(*hold)) {
      if (found != nullptr && found->job != hold->job) {
        return nullptr;
      }
      found = hold;
    }
  }
  return found;
}

const Hold* hold_by_label(const Seat& seat, Holds holds) {
  const std::string_view pod = seat.pod.substr(seat.pod.rfind('/') + 1);  // Less its namespace.
  const Hold* const of_job =
      seat.job.empty() ? nullptr
                       : sole_hold(holds, [&](const Hold& hold) { return hold.job == seat.job; });
  return of_job != nullptr || pod.empty() ? of_job : sole_hold(holds, [&](const Hold& hold) {
    return hold.pod == pod || hold.pod == seat.pod;
  });
}

/// Whether a job holds GPUs of the node that neither its indices nor labels have picked out.
bool has_unplaced_gpus(std::span<const Seat> seats, Holds holds) {
  return std::ranges::any_of(holds, [&](const Hold* hold) {
    if (hold->indices != 0 || hold->gpus <= 0) {
      return false;
    }
    double unplaced = 0;
    for (const Hold* other : holds) {
      unplaced += other->job == hold->job ? other->gpus : 0;
    }
    for (const Seat& seat : seats) {
      unplaced -= seat.hold != nullptr && seat.hold->job == hold->job ? 1 : 0;
    }
    return unplaced > 0;
  });
}

}  // namespace

HoldFinder::HoldFinder(std::string job, const goodput::Attempt& attempt)
    : job_(std::move(job)),
      attempt_(attempt),
      indices_(parse_gpu_indices(attempt.descriptors.gpu_indices).value_or(GpuIndices{})) {}

GpuMask HoldFinder::indices_on(const std::string& node) const {
  const std::string_view short_name = short_node_name(node);
  for (auto entry = indices_.lower_bound(short_name);
       entry != indices_.end() && entry->first.starts_with(short_name); ++entry) {
    if (may_be_same_node(entry->first, node)) {
      return entry->second;
    }
  }
  const auto of_all = indices_.find("");
  return of_all == indices_.end() ? 0 : of_all->second;
}

void HoldFinder::add(Hold hold, TimeRange during, Time hour, std::vector<Hold>& holds) const {
  const auto second_of = [&](Time time) {
    return static_cast<int>((std::clamp(time, hour, hour + kHour) - hour) /
                            std::chrono::seconds{1});
  };
  hold.job = job_;
  hold.attempt_start = attempt_.start;
  hold.from_second = second_of(std::max(during.from, attempt_.start));
  hold.to_second = second_of(std::min(during.to, attempt_.end_time()));
  if (hold.from_second < hold.to_second) {
    holds.push_back(std::move(hold));
  }
}

void HoldFinder::add_holds_on(const std::string& node, Time hour, std::vector<Hold>& holds) const {
  for (const goodput::PodStay& pod : attempt_.pods) {
    if (pod.node == node && pod.gpus > 0) {
      add({.pod = pod.name, .indices = pod.indices, .gpus = pod.gpus}, pod.during, hour, holds);
    }
  }
  if (!attempt_.pods.empty()) {
    return;
  }
  for (std::size_t place = 0; place < attempt_.placements.size(); ++place) {
    const std::vector<std::string>& nodes = attempt_.placements[place].nodes;
    if (!std::ranges::binary_search(nodes, node)) {
      continue;
    }
    const TimeRange placed = in_force(attempt_.placements, place);
    for (std::size_t size = 0; size < attempt_.sizes.size(); ++size) {
      const TimeRange sized = in_force(attempt_.sizes, size);
      if (const double gpus = attempt_.sizes[size].gpus; gpus > 0) {
        add({.indices = indices_on(node), .gpus = gpus / static_cast<double>(nodes.size())},
            {std::max(placed.from, sized.from), std::min(placed.to, sized.to)}, hour, holds);
      }
    }
  }
}

void HoldFinder::add_hold_by_label(Time hour, std::vector<Hold>& holds) const {
  add({}, {}, hour, holds);
}

TimeRange change_in_holds(const goodput::Attempt* before, const goodput::Attempt* after) {
  if (before == nullptr || after == nullptr) {
    const goodput::Attempt& only = before != nullptr ? *before : *after;
    return {only.start, only.end_time()};
  }
  const auto [sooner, later] = std::minmax({before->end_time(), after->end_time()});
  const bool differs_only_in_end =
      before->start == after->start && before->sizes == after->sizes &&
      before->placements == after->placements && before->pods == after->pods &&
      before->descriptors.gpu_indices == after->descriptors.gpu_indices;
  return {differs_only_in_end ? sooner : std::min(before->start, after->start), later};
}

double count_gpus(const NodeHour& samples) {
  GpuMask seen = 0;
  for (const auto& [gpu, series] : samples.gpus) {
    seen |= mask_of_gpu(gpu);
  }
  return std::max<double>(static_cast<double>(samples.gpus.size()),
                          static_cast<double>(std::bit_width(seen)));
}

void attribute(std::span<Seat> seats, Holds holds, double gpus_on_node) {
  double held_gpus = 0;
  GpuMask given = 0;
  bool are_all_indexed = true;
  for (const Hold* hold : holds) {
    held_gpus += hold->gpus;
    given |= hold->indices;
    are_all_indexed &= hold->indices != 0 || hold->gpus <= 0;
  }
  const Hold* const of_whole_node =
      held_gpus >= gpus_on_node ? sole_hold(holds, [](const Hold& hold) { return hold.gpus > 0; })
                                : nullptr;
  bool is_any_spare = false;
  for (Seat& seat : seats) {
    seat.hold = hold_by_label(seat, holds);
    if (seat.hold == nullptr && !is_shared(seat.job) && !is_shared(seat.pod)) {
      if ((given & seat.index) != 0) {
        seat.hold =
            sole_hold(holds, [&](const Hold& hold) { return (hold.indices & seat.index) != 0; });
      } else if (seat.index == 0 || !are_all_indexed) {
        seat.hold = of_whole_node;
      }
    }
    is_any_spare |= seat.hold == nullptr;
  }
  const bool is_in_doubt = is_any_spare && has_unplaced_gpus(seats, holds);
  for (Seat& seat : seats) {
    const bool may_be_given = seat.index == 0 ? given != 0 : (given & seat.index) != 0;
    const bool is_labelled = !seat.job.empty() || !seat.pod.empty();
    seat.spare = is_in_doubt || may_be_given || is_labelled ? Spare::kUnattributed : Spare::kUnheld;
  }
}

}  // namespace fleetpulse::activity
