#include "models/share/lineup.h"

#include <algorithm>
#include <functional>
#include <tuple>
#include <utility>

#include "models/share/period.h"

namespace fleetpulse::share {
namespace {

/// Usage that a team was owed counts for little against it, so that the order steers toward what is
/// owed. It counts for something, so that of two teams that are even, the lighter user goes first.
constexpr double kOwedUsageForgiven = 0.9;

}  // namespace

Lineup::Lineup(const PoolState& pool, const Terms& terms)
    : pool_(pool),
      terms_(terms),
      is_by_team_(pool.waiting.policy() == Policy::kFairShare),
      heads_(pool.waiting.lines().size()),
      committed_(heads_.size()) {
  add_fast_lane();
  for (TeamId line = kRoot; line < heads_.size(); ++line) {
    advance(line);
  }
  if (is_by_team_) {
    add_overdue();
    std::ranges::sort(front_, std::greater{},
                      [](const Turn& turn) { return std::pair{turn.reason, turn.job->arrival}; });
    for (TeamId team = kRoot; team < committed_.size(); ++team) {
      committed_[team] = pool.running.committed_gpu_hours(team) * pool.price;
    }
    terms.tree.roll_up(committed_);
  }
}

void Lineup::add_fast_lane() {
  const ShareSettings& settings = terms_.settings;
  double gpus =
      std::max(settings.debug_max_gpus, settings.debug_lane_ratio * pool_.gpus.value_or(0)) -
      pool_.running.small_debug_gpus();
  const Line& jobs = pool_.waiting.small_debug_jobs();
  for (const Queued* job = nullptr; (job = jobs.admitted_after(job, {gpus, gpus}, false));) {
    gpus -= job->gpus;
    front_.push_back({job, Reason::kFastLane});
    in_fast_lane_.insert(job->id);
  }
}

// The clock runs from when a job reached the front of its team's line. Were it to run from
// submission, every job in a deep queue would be overdue, and the order first come, first served.
void Lineup::add_overdue() {
  const Time deadline = pool_.running.now() - terms_.settings.max_wait;
  for (TeamId team = kRoot; team < heads_.size(); ++team) {
    const Queued* const job = heads_[team];
    if (job != nullptr && job->since <= deadline && !pool_.waiting.has_line_moved(*job, deadline)) {
      front_.push_back({job, Reason::kOverdue});
      advance(team);
    }
  }
}

void Lineup::advance(TeamId line) {
  const Line& jobs = pool_.waiting.lines()[line];
  const Queued*& head = heads_[line];
  do {
    head = gap_ ? jobs.admitted_after(head, *gap_, yields(line)) : jobs.after(head);
  } while (head != nullptr && in_fast_lane_.contains(head->id));
}

std::optional<Turn> Lineup::next() {
  if (!front_.empty()) {
    const Turn turn = front_.back();
    front_.pop_back();
    return turn;
  }
  const TeamId line = is_by_team_ ? next_leaf(kRoot).value_or(kRoot) : kRoot;
  if (heads_[line] == nullptr) {
    return std::nullopt;
  }
  const Turn turn{heads_[line], is_by_team_ ? Reason::kFairShare : Reason::kInTurn};
  advance(line);
  return turn;
}

void Lineup::charge(const Waiting& job) {
  for (TeamId team = job.team; is_by_team_ && team != kRoot; team = terms_.tree[team].parent) {
    committed_[team] += cost_of(job);
  }
}

double Lineup::cost_of(const Waiting& job) const {
  return job.gpus * pool_.price * in_hours(std::min(job.expected, job.min_runtime));
}

void Lineup::narrow_to(const Gap& gap, bool may_preempt) {
  gap_ = gap;
  may_preempt_ = may_preempt;
  const auto is_out = [&](const Queued* job) { return !gap.admits(*job, yields(job->team)); };
  std::erase_if(front_, [&](const Turn& turn) { return is_out(turn.job); });
  for (TeamId line = kRoot; line < heads_.size(); ++line) {
    if (heads_[line] != nullptr && is_out(heads_[line])) {
      advance(line);
    }
  }
}

std::optional<TeamId> Lineup::next_leaf(TeamId team) const {
  if (heads_[team] != nullptr) {
    return team;
  }
  std::optional<TeamId> best;
  std::tuple<bool, double, std::size_t> best_rank;
  for (const TeamId child : terms_.tree[team].children) {
    const std::optional<TeamId> leaf = next_leaf(child);
    if (!leaf) {
      continue;
    }
    const Queued& job = *heads_[*leaf];
    const Standing& standing = terms_.standings[child];
    const double usage = standing.decayed.received - kOwedUsageForgiven * standing.decayed.owed +
                         committed_[child] + cost_of(job);
    const bool has_weight = standing.nominal_gpus > 0;
    const std::tuple rank{standing.has_spent_budget || !has_weight,
                          has_weight ? usage / standing.nominal_gpus : usage, job.arrival};
    if (!best || rank < best_rank) {
      best = leaf;
      best_rank = rank;
    }
  }
  return best;
}

}  // namespace fleetpulse::share
