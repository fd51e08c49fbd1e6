#include "models/share/lineup.h"

#include <algorithm>
#include <cmath>
#include <tuple>

#include "models/share/period.h"

namespace fleetpulse::share {
namespace {

/// Usage that a team was owed counts for little against it, so that the order steers toward what is
/// owed. It counts for something, so that of two teams that are even, the lighter user goes first.
constexpr double kOwedUsageForgiven = 0.9;

bool fits(const Waiting& job, const Pool& pool) {
  return job.gpus <= pool.gpus.value_or(HUGE_VAL);
}

}  // namespace

Lineup::Lineup(Policy policy, const Pool& pool, const Terms& terms)
    : policy_(policy), pool_(pool), terms_(terms), committed_(terms.tree.size()) {
  if (policy == Policy::kFairShare) {
    line_up_by_team();
    add_overdue();
    for (const Running& job : pool.running) {
      const Duration left = std::min(job.expected_end, job.protected_until) - pool.now;
      charge(job.team, job.gpus * pool.price * std::max(in_hours(left), 0.));
    }
  } else {
    for (const Waiting& job : pool.waiting) {
      if (fits(job, pool)) {
        front_.push_back({&job, Reason::kInTurn});
      }
    }
  }
  std::ranges::make_heap(front_, std::bind_front(&Lineup::goes_after, this));
}

void Lineup::line_up_by_team() {
  const ShareSettings& settings = terms_.settings;
  double lane_gpus =
      std::max(settings.debug_max_gpus, settings.debug_lane_ratio * pool_.gpus.value_or(0));
  for (const Running& job : pool_.running) {
    lane_gpus -= job.is_small_debug ? job.gpus : 0;
  }
  lines_.resize(terms_.tree.size());
  for (const Waiting& job : pool_.waiting) {
    if (!fits(job, pool_)) {
      continue;
    }
    if (job.is_small_debug && job.gpus <= lane_gpus) {
      lane_gpus -= job.gpus;
      front_.push_back({&job, Reason::kFastLane});
    } else {
      lines_[job.team].push_back(&job);
    }
  }
  std::ranges::for_each(lines_, std::ranges::reverse);
}

// The clock runs from when a job reached the front of its team's line. Were it to run from
// submission, every job in a deep queue would be overdue, and the order first come, first served.
void Lineup::add_overdue() {
  const Time deadline = pool_.now - terms_.settings.max_wait;
  std::vector<bool> has_moved(lines_.size());
  for (const Start& start : pool_.recent_starts) {
    const Line& line = lines_[start.team];
    if (start.time > deadline && !line.empty() && start.waited_since <= line.back()->since) {
      has_moved[start.team] = true;
    }
  }
  for (Line& line : lines_) {
    if (!line.empty() && line.back()->since <= deadline && !has_moved[line.back()->team]) {
      front_.push_back({line.back(), Reason::kOverdue});
      line.pop_back();
    }
  }
}

std::optional<Turn> Lineup::next() {
  if (!front_.empty()) {
    std::ranges::pop_heap(front_, std::bind_front(&Lineup::goes_after, this));
    const Turn turn = front_.back();
    front_.pop_back();
    return turn;
  }
  const std::optional<TeamId> leaf = lines_.empty() ? std::nullopt : next_leaf(kRoot);
  if (!leaf) {
    return std::nullopt;
  }
  const Turn turn{lines_[*leaf].back(), Reason::kFairShare};
  lines_[*leaf].pop_back();
  return turn;
}

void Lineup::charge(const Waiting& job) {
  charge(job.team, cost_of(job));
}

void Lineup::charge(TeamId leaf, double gpu_hours) {
  for (TeamId team = leaf; team != kRoot; team = terms_.tree[team].parent) {
    committed_[team] += gpu_hours;
  }
}

double Lineup::cost_of(const Waiting& job) const {
  return job.gpus * pool_.price * in_hours(std::min(job.expected, job.min_runtime));
}

void Lineup::keep(const std::function<bool(const Waiting&)>& wanted) {
  std::erase_if(front_, [&](const Turn& turn) { return !wanted(*turn.job); });
  std::ranges::make_heap(front_, std::bind_front(&Lineup::goes_after, this));
  for (Line& line : lines_) {
    std::erase_if(line, [&](const Waiting* job) { return !wanted(*job); });
  }
}

std::optional<TeamId> Lineup::next_leaf(TeamId team) const {
  if (!lines_[team].empty()) {
    return team;
  }
  std::optional<TeamId> best;
  std::tuple<bool, double, const Waiting*> best_rank;
  for (const TeamId child : terms_.tree[team].children) {
    const std::optional<TeamId> leaf = next_leaf(child);
    if (!leaf) {
      continue;
    }
    const Waiting* const job = lines_[*leaf].back();
    const Standing& standing = terms_.standings[child];
    const double usage = standing.decayed.received - kOwedUsageForgiven * standing.decayed.owed +
                         committed_[child] + cost_of(*job);
    const bool has_weight = standing.nominal_gpus > 0;
    const std::tuple rank{standing.has_spent_budget || !has_weight,
                          has_weight ? usage / standing.nominal_gpus : usage, job};
    if (!best || rank < best_rank) {
      best = leaf;
      best_rank = rank;
    }
  }
  return best;
}

// Jobs lie in the pool oldest first, so their addresses break ties by age.
bool Lineup::goes_after(const Turn& one, const Turn& other) const {
  if (policy_ == Policy::kPriority && one.job->priority != other.job->priority) {
    return one.job->priority < other.job->priority;
  }
  if (policy_ == Policy::kShortestFirst && one.job->expected != other.job->expected) {
    return one.job->expected > other.job->expected;
  }
  return std::tie(one.reason, one.job) > std::tie(other.reason, other.job);
}

}  // namespace fleetpulse::share
