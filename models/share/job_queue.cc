#include "models/share/job_queue.h"

#include <algorithm>

namespace fleetpulse::share {
namespace {

/// Longer than any job runs, and shorter than the duration that marks an empty slot.
constexpr Duration kAnyLength = Duration::max() - Duration{1};

Duration hold_time_of(const PendingJob& job, bool is_preemptible) {
  return is_preemptible ? std::min(job.expected, protection_of(job)) : job.expected;
}

}  // namespace

bool BackfillWindow::is_vacated_by(const PendingJob& job, bool is_preemptible) const {
  return hold_time_of(job, is_preemptible) <= length;
}

bool BackfillWindow::can_backfill(const PendingJob& job, bool is_preemptible) const {
  return job.gpus <= free_gpus && (job.gpus <= spare_gpus || is_vacated_by(job, is_preemptible));
}

void JobQueue::add(const QueueEntry& job) {
  in_order_.emplace(std::pair{job.rank, job.arrival}, &job);
  by_gpus_[job.gpus].add(job);
}

void JobQueue::remove(const QueueEntry& job) {
  in_order_.erase({job.rank, job.arrival});
  const auto same_size = by_gpus_.find(job.gpus);
  same_size->second.remove(job);
  if (same_size->second.empty()) {
    by_gpus_.erase(same_size);
  }
}

const QueueEntry* JobQueue::after(const QueueEntry* job) const {
  const auto next =
      job == nullptr ? in_order_.begin() : in_order_.upper_bound({job->rank, job->arrival});
  return next == in_order_.end() ? nullptr : next->second;
}

const QueueEntry* JobQueue::next_backfill(const QueueEntry* job, const BackfillWindow& window,
                                          bool is_preemptible) const {
  const QueueEntry* first = nullptr;
  for (const auto& [gpus, jobs] : by_gpus_) {
    if (gpus > window.free_gpus) {
      break;
    }
    const QueueEntry* const found =
        jobs.first_gone_within(gpus <= window.spare_gpus ? kAnyLength : window.length,
                               is_preemptible, job == nullptr ? 0 : job->arrival);
    if (found != nullptr && (first == nullptr || found->arrival < first->arrival)) {
      first = found;
    }
  }
  return first;
}

void JobQueue::SameSize::add(const QueueEntry& job) {
  if (slots_.size() == leaves()) {
    const std::vector<HoldTime> old =
        std::exchange(tree_, std::vector<HoldTime>(std::max<std::size_t>(2 * tree_.size(), 2)));
    // Each level of the old tree is the left half of the level below it in the new one.
    for (std::size_t width = 1; width < old.size(); width *= 2) {
      std::copy_n(&old[width], width, &tree_[2 * width]);
    }
  }
  slots_.emplace_back(job.arrival, &job);
  set(slots_.size() - 1, {hold_time_of(job, false), hold_time_of(job, true)});
  ++count_;
}

void JobQueue::SameSize::remove(const QueueEntry& job) {
  set(slot_after(job.arrival - 1), {});
  --count_;
}

const QueueEntry* JobQueue::SameSize::first_gone_within(Duration length, bool is_preemptible,
                                                        std::size_t arrival) const {
  const auto has_match = [&](std::size_t node) {
    return (is_preemptible ? tree_[node].until_preemptible : tree_[node].until_end) <= length;
  };
  if (!has_match(1) || slots_.back().first <= arrival) {
    return nullptr;
  }
  // Go right, over ever larger subtrees, to the first with a match. Then go down to that match.
  std::size_t node = leaves() + slot_after(arrival);
  for (; !has_match(node); ++node) {
    while (node % 2 == 1) {
      node /= 2;
    }
    if (node == 0) {
      return nullptr;
    }
  }
  while (node < leaves()) {
    node = has_match(2 * node) ? 2 * node : 2 * node + 1;
  }
  return slots_[node - leaves()].second;
}

std::size_t JobQueue::SameSize::slot_after(std::size_t arrival) const {
  const auto slot =
      std::ranges::upper_bound(slots_, arrival, {}, [](const auto& each) { return each.first; });
  return static_cast<std::size_t>(slot - slots_.begin());
}

void JobQueue::SameSize::set(std::size_t slot, HoldTime hold_time) {
  tree_[leaves() + slot] = hold_time;
  for (std::size_t node = (leaves() + slot) / 2; node > 0; node /= 2) {
    const HoldTime& left = tree_[2 * node];
    const HoldTime& right = tree_[2 * node + 1];
    tree_[node] = {std::min(left.until_end, right.until_end),
                   std::min(left.until_preemptible, right.until_preemptible)};
  }
}

}  // namespace fleetpulse::share
