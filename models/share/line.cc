#include "models/share/line.h"

#include <algorithm>

namespace fleetpulse::share {
namespace {

/// Longer than any job stays, and shorter than the mark of an empty slot.
constexpr Duration kAnyLength = Duration::max() - Duration{1};

Duration stay_of(const Waiting& job, bool yields) {
  return yields ? std::min(job.expected, protection_of(job)) : job.expected;
}

}  // namespace

bool Gap::outlasts(const Waiting& job, bool yields) const {
  return stay_of(job, yields) <= length;
}

bool Gap::admits(const Waiting& job, bool yields) const {
  return job.gpus <= free_gpus && (job.gpus <= spare_gpus || outlasts(job, yields));
}

void Line::add(const Queued& job) {
  in_order_.emplace(std::pair{job.rank, job.arrival}, &job);
  by_gpus_[job.gpus].add(job);
}

void Line::remove(const Queued& job) {
  in_order_.erase({job.rank, job.arrival});
  const auto same_size = by_gpus_.find(job.gpus);
  same_size->second.remove(job);
  if (same_size->second.empty()) {
    by_gpus_.erase(same_size);
  }
}

const Queued* Line::after(const Queued* job) const {
  const auto next =
      job == nullptr ? in_order_.begin() : in_order_.upper_bound({job->rank, job->arrival});
  return next == in_order_.end() ? nullptr : next->second;
}

const Queued* Line::admitted_after(const Queued* job, const Gap& gap, bool yields) const {
  const Queued* first = nullptr;
  for (const auto& [gpus, jobs] : by_gpus_) {
    if (gpus > gap.free_gpus) {
      break;
    }
    const Queued* const found =
        jobs.first_gone_within(gpus <= gap.spare_gpus ? kAnyLength : gap.length, yields,
                               job == nullptr ? 0 : job->arrival);
    if (found != nullptr && (first == nullptr || found->arrival < first->arrival)) {
      first = found;
    }
  }
  return first;
}

void Line::SameSize::add(const Queued& job) {
  if (slots_.size() == leaves()) {
    const std::vector<Stay> old =
        std::exchange(tree_, std::vector<Stay>(std::max<std::size_t>(2 * tree_.size(), 2)));
    // Each level of the old tree is the left half of the level below it in the new one.
    for (std::size_t width = 1; width < old.size(); width *= 2) {
      std::copy_n(&old[width], width, &tree_[2 * width]);
    }
  }
  slots_.emplace_back(job.arrival, &job);
  set(slots_.size() - 1, {stay_of(job, false), stay_of(job, true)});
  ++count_;
}

void Line::SameSize::remove(const Queued& job) {
  set(slot_after(job.arrival - 1), {});
  --count_;
}

const Queued* Line::SameSize::first_gone_within(Duration length, bool yields,
                                                std::size_t arrival) const {
  const auto has_one = [&](std::size_t node) {
    return (yields ? tree_[node].until_yield : tree_[node].until_end) <= length;
  };
  if (!has_one(1) || slots_.back().first <= arrival) {
    return nullptr;
  }
  // Rightward, over ever larger subtrees, to the first that has one; then down to its first leaf.
  std::size_t node = leaves() + slot_after(arrival);
  for (; !has_one(node); ++node) {
    while (node % 2 == 1) {
      node /= 2;
    }
    if (node == 0) {
      return nullptr;
    }
  }
  while (node < leaves()) {
    node = has_one(2 * node) ? 2 * node : 2 * node + 1;
  }
  return slots_[node - leaves()].second;
}

std::size_t Line::SameSize::slot_after(std::size_t arrival) const {
  const auto slot =
      std::ranges::upper_bound(slots_, arrival, {}, [](const auto& each) { return each.first; });
  return static_cast<std::size_t>(slot - slots_.begin());
}

void Line::SameSize::set(std::size_t slot, Stay stay) {
  tree_[leaves() + slot] = stay;
  for (std::size_t node = (leaves() + slot) / 2; node > 0; node /= 2) {
    const Stay& left = tree_[2 * node];
    const Stay& right = tree_[2 * node + 1];
    tree_[node] = {std::min(left.until_end, right.until_end),
                   std::min(left.until_yield, right.until_yield)};
  }
}

}  // namespace fleetpulse::share
