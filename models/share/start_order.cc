#include "models/share/start_order.h"

#include <algorithm>
#include <functional>
#include <tuple>
#include <utility>

#include "models/share/period.h"

namespace fleetpulse::share {
namespace {

/// Teams that went over their share wait longer: an hour beyond the share counts ten times as much
/// as an hour within it. Hours within it still count, so that of two teams that both received their
/// share, the lighter user goes first.
constexpr double kOwedUsageDiscount = 0.9;

}  // namespace

StartOrder::StartOrder(const PoolState& pool, const SchedulingContext& context)
    : pool_(pool),
      context_(context),
      is_by_team_(pool.waiting.policy() == Policy::kFairShare),
      heads_(pool.waiting.queues().size()),
      committed_(heads_.size()) {
  add_fast_lane();
  for (TeamId queue = kRoot; queue < heads_.size(); ++queue) {
    advance(queue);
  }
  if (is_by_team_) {
    add_overdue();
    std::ranges::sort(front_, std::greater{}, [](const Candidate& candidate) {
      return std::pair{candidate.reason, candidate.job->arrival};
    });
    for (TeamId team = kRoot; team < committed_.size(); ++team) {
      committed_[team] = pool.running.committed_gpu_hours(team) * pool.price;
    }
    context.tree.roll_up(committed_);
  }
}

void StartOrder::add_fast_lane() {
  const ShareSettings& settings = context_.settings;
  double gpus =
      std::max(settings.debug_max_gpus, settings.debug_lane_ratio * pool_.gpus.value_or(0)) -
      pool_.running.small_debug_gpus();
  const JobQueue& jobs = pool_.waiting.small_debug_jobs();
  for (const QueueEntry* job = nullptr; (job = jobs.next_backfill(job, {gpus, gpus}, false));) {
    gpus -= job->gpus;
    front_.push_back({job, Reason::kFastLane});
    in_fast_lane_.insert(job->id);
  }
}

// The wait is measured from when a job reached the head of its team's queue. Measured from
// submission, every job in a deep queue would be overdue, and the order would be first come, first
// served.
void StartOrder::add_overdue() {
  const Time deadline = pool_.running.now() - context_.settings.max_wait;
  for (TeamId team = kRoot; team < heads_.size(); ++team) {
    const QueueEntry* const job = heads_[team];
    if (job != nullptr && job->since <= deadline &&
        !pool_.waiting.has_queue_advanced(*job, deadline)) {
      front_.push_back({job, Reason::kOverdue});
      advance(team);
    }
  }
}

void StartOrder::advance(TeamId queue) {
  const JobQueue& jobs = pool_.waiting.queues()[queue];
  const QueueEntry*& head = heads_[queue];
  do {
    head = window_ ? jobs.next_backfill(head, *window_, is_preemptible(queue)) : jobs.after(head);
  } while (head != nullptr && in_fast_lane_.contains(head->id));
}

std::optional<Candidate> StartOrder::next() {
  if (!front_.empty()) {
    const Candidate candidate = front_.back();
    front_.pop_back();
    return candidate;
  }
  const TeamId queue = is_by_team_ ? next_leaf(kRoot).value_or(kRoot) : kRoot;
  if (heads_[queue] == nullptr) {
    return std::nullopt;
  }
  const Candidate candidate{heads_[queue], is_by_team_ ? Reason::kFairShare : Reason::kInTurn};
  advance(queue);
  return candidate;
}

void StartOrder::charge(const PendingJob& job) {
  for (TeamId team = job.team; is_by_team_ && team != kRoot; team = context_.tree[team].parent) {
    committed_[team] += cost_of(job);
  }
}

double StartOrder::cost_of(const PendingJob& job) const {
  return job.gpus * pool_.price * to_hours(std::min(job.expected, job.min_runtime));
}

void StartOrder::narrow_to(const BackfillWindow& window, bool may_preempt) {
  window_ = window;
  may_preempt_ = may_preempt;
  const auto is_out = [&](const QueueEntry* job) {
    return !window.can_backfill(*job, is_preemptible(job->team));
  };
  std::erase_if(front_, [&](const Candidate& candidate) { return is_out(candidate.job); });
  for (TeamId queue = kRoot; queue < heads_.size(); ++queue) {
    if (heads_[queue] != nullptr && is_out(heads_[queue])) {
      advance(queue);
    }
  }
}

std::optional<TeamId> StartOrder::next_leaf(TeamId team) const {
  if (heads_[team] != nullptr) {
    return team;
  }
  std::optional<TeamId> best;
  std::tuple<bool, double, std::size_t> best_rank;
  for (const TeamId child : context_.tree[team].children) {
    const std::optional<TeamId> leaf = next_leaf(child);
    if (!leaf) {
      continue;
    }
    const QueueEntry& job = *heads_[*leaf];
    const TeamStatus& status = context_.statuses[child];
    const double usage = status.decayed.received - kOwedUsageDiscount * status.decayed.owed +
                         committed_[child] + cost_of(job);
    const bool has_weight = status.nominal_gpus > 0;
    const std::tuple rank{status.has_spent_budget || !has_weight,
                          has_weight ? usage / status.nominal_gpus : usage, job.arrival};
    if (!best || rank < best_rank) {
      best = leaf;
      best_rank = rank;
    }
  }
  return best;
}

}  // namespace fleetpulse::share
