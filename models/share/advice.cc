#include "models/share/advice.h"

#include <algorithm>
#include <functional>
#include <queue>
#include <ranges>
#include <tuple>
#include <unordered_set>
#include <utility>

#include "models/share/period.h"
#include "models/share/start_order.h"

namespace fleetpulse::share {
namespace {

/// Fractions of a GPU do not add up exactly.
constexpr double kRoundingGpus = 1e-6;

/// Makes one round of decisions, and applies each to the pool's running jobs at once.
class Adviser {
 public:
  Adviser(PoolState& pool, const SchedulingContext& context, std::size_t at_least)
      : pool_(pool),
        context_(context),
        at_least_(at_least),
        now_(pool.running.now()),
        policy_(pool.waiting.policy()),
        order_(pool, context) {}

  std::vector<Decision> advise() && {
    if (pool_.gpus) {
      start_what_fits();
    }
    list_the_rest();
    return std::move(decisions_);
  }

 private:
  double free_gpus() const { return *pool_.gpus + kRoundingGpus - pool_.running.gpus(); }
  bool is_over_budget(TeamId team) const { return context_.statuses[team].is_over_budget; }

  void start_what_fits();
  void start(const PendingJob& job, Reason reason, std::vector<JobId> preempts = {});
  bool may_preempt(const Candidate& candidate) const;
  std::vector<const RunningJob*> cheapest_victims(double gpus) const;
  std::vector<JobId> make_room(const Candidate& candidate);
  void reserve(const Candidate& candidate);
  BackfillWindow window_before(const Candidate& candidate) const;
  void backfill(BackfillWindow window, bool first_may_preempt);
  void list_the_rest();

  PoolState& pool_;
  const SchedulingContext& context_;
  std::size_t at_least_;
  Time now_;
  Policy policy_;
  StartOrder order_;
  std::vector<Decision> decisions_;
  std::unordered_set<JobId> backfilled_;
};

void Adviser::start_what_fits() {
  while (const std::optional<Candidate> candidate = order_.next()) {
    const PendingJob& job = *candidate->job;
    order_.charge(job);
    std::vector<JobId> victims =
        job.gpus > free_gpus() ? make_room(*candidate) : std::vector<JobId>{};
    if (job.gpus > free_gpus()) {
      reserve(*candidate);
      return;
    }
    start(job, candidate->reason, std::move(victims));
  }
}

void Adviser::start(const PendingJob& job, Reason reason, std::vector<JobId> preempts) {
  decisions_.push_back({job.id, reason, true, std::move(preempts)});
  pool_.running.add(as_started(job, now_));
}

/// Whether the job may preempt those of teams that are over budget.
bool Adviser::may_preempt(const Candidate& candidate) const {
  return policy_ == Policy::kFairShare &&
         (candidate.reason != Reason::kFairShare || !is_over_budget(candidate.job->team));
}

/// Preemptible jobs that together free `gpus`, least unsaved work first. Empty if there are too
/// few.
std::vector<const RunningJob*> Adviser::cheapest_victims(double gpus) const {
  const std::vector<RunningJobs::Team>& teams = pool_.running.teams();
  std::vector<TeamId> over_budget;
  double preemptible_gpus = 0;
  for (TeamId team = kRoot; team < teams.size(); ++team) {
    if (is_over_budget(team) && !teams[team].unprotected.empty()) {
      over_budget.push_back(team);
      preemptible_gpus += teams[team].unprotected_gpus;
    }
  }
  if (preemptible_gpus < gpus) {
    return {};
  }
  std::vector<std::tuple<double, JobId, const RunningJob*>> heap;
  for (const TeamId team : over_budget) {
    for (const auto& [id, job] : teams[team].unprotected) {
      heap.emplace_back(unsaved_gpu_hours(job->gpus, pool_.running.last_saved(*job), now_), id,
                        job);
    }
  }
  std::ranges::make_heap(heap, std::greater{});
  std::vector<const RunningJob*> victims;
  for (; gpus > 0 && !heap.empty(); heap.pop_back()) {
    std::ranges::pop_heap(heap, std::greater{});
    gpus -= victims.emplace_back(std::get<const RunningJob*>(heap.back()))->gpus_in_service();
  }
  return gpus > 0 ? std::vector<const RunningJob*>{} : victims;
}

/// Preempts enough jobs for the candidate to fit, and returns them. Preempts none if that cannot be
/// done.
std::vector<JobId> Adviser::make_room(const Candidate& candidate) {
  if (!may_preempt(candidate)) {
    return {};
  }
  double missing_gpus = candidate.job->gpus - free_gpus();
  const std::vector<const RunningJob*> chosen = cheapest_victims(missing_gpus);
  for (const RunningJob* victim : chosen) {
    missing_gpus -= victim->gpus_in_service();
  }
  // Spare the victims that a later, larger one has made unnecessary.
  std::vector<JobId> victims;
  for (const RunningJob* victim : chosen | std::views::reverse) {
    if (missing_gpus + victim->gpus_in_service() <= 0) {
      missing_gpus += victim->gpus_in_service();
    } else {
      victims.push_back(pool_.running.remove(victim->id).id);
    }
  }
  std::ranges::reverse(victims);
  return victims;
}

/// Reserves GPUs for the first job that cannot start, and backfills until the reservation.
void Adviser::reserve(const Candidate& candidate) {
  const bool can_backfill = (policy_ == Policy::kFairShare || policy_ == Policy::kBackfill) &&
                            pool_.waiting.least_gpus() <= free_gpus();
  if (!can_backfill && decisions_.size() >= at_least_) {
    return;
  }
  const BackfillWindow window = window_before(candidate);
  if (can_backfill) {
    backfill(window, may_preempt(candidate));
  }
  if (decisions_.size() < at_least_) {
    decisions_.push_back({.job = candidate.job->id,
                          .reason = candidate.reason,
                          .reserved_for = now_ + window.length});
  }
}

/// The window lasts until enough running jobs should have ended, or can be preempted, for the job
/// to fit.
BackfillWindow Adviser::window_before(const Candidate& candidate) const {
  using Release = RunningJobs::Releases::const_iterator;
  // The releases of one team that are still to be merged.
  using Cursor = std::pair<Release, Release>;
  const auto is_later = [](const Cursor& one, const Cursor& other) {
    return one.first->first > other.first->first;
  };
  std::priority_queue<Cursor, std::vector<Cursor>, decltype(is_later)> cursors{is_later};
  const std::vector<RunningJobs::Team>& teams = pool_.running.teams();
  const bool can_preempt = may_preempt(candidate);
  for (TeamId team = kRoot; team < teams.size(); ++team) {
    const RunningJobs::Releases& releases =
        can_preempt && is_over_budget(team) ? teams[team].at_end_or_preemption : teams[team].at_end;
    if (!releases.empty()) {
      cursors.emplace(releases.begin(), releases.end());
    }
  }

  BackfillWindow window{free_gpus(), free_gpus() - candidate.job->gpus};
  while (!cursors.empty()) {
    auto [release, end] = cursors.top();
    const Duration length = std::max(release->first.first - now_, Duration::zero());
    if (window.spare_gpus >= 0 && length > window.length) {
      break;
    }
    window.length = length;
    window.spare_gpus += release->second;
    cursors.pop();
    if (++release != end) {
      cursors.emplace(release, end);
    }
  }
  return window;
}

void Adviser::backfill(BackfillWindow window, bool first_may_preempt) {
  StartOrder candidates = order_;
  candidates.narrow_to(window, first_may_preempt);
  while (const std::optional<Candidate> candidate = candidates.next()) {
    const PendingJob& job = *candidate->job;
    start(job, Reason::kBackfill);
    backfilled_.insert(job.id);
    order_.charge(job);
    candidates.charge(job);
    window.free_gpus -= job.gpus;
    window.spare_gpus -=
        window.is_vacated_by(job, first_may_preempt && is_over_budget(job.team)) ? 0 : job.gpus;
    candidates.narrow_to(window, first_may_preempt);
  }
}

void Adviser::list_the_rest() {
  for (std::optional<Candidate> candidate;
       decisions_.size() < at_least_ && (candidate = order_.next());) {
    if (!backfilled_.contains(candidate->job->id)) {
      decisions_.push_back({candidate->job->id, candidate->reason});
      order_.charge(*candidate->job);
    }
  }
}

}  // namespace

std::vector<Decision> schedule(PoolState& pool, const SchedulingContext& context,
                               std::size_t at_least) {
  std::vector<Decision> decisions = Adviser{pool, context, at_least}.advise();
  for (const Decision& decision : decisions) {
    if (decision.starts_now) {
      const PendingJob job = pool.waiting.remove(decision.job);
      pool.waiting.record_departure({job.team, job.since, pool.running.now()});
    }
  }
  return decisions;
}

std::vector<Decision> advise(Policy policy, const Pool& pool, const SchedulingContext& context,
                             std::size_t at_least) {
  const std::size_t teams = context.tree.size();
  PoolState state{pool.gpus, pool.price, {policy, teams}, {teams, pool.now}};
  std::vector<Decision> cannot_start;
  for (const PendingJob& job : pool.waiting) {
    if (job.is_blocked || (pool.gpus && job.gpus > *pool.gpus)) {
      cannot_start.push_back({job.id, job.is_blocked ? Reason::kBlocked : Reason::kTooLarge});
    } else {
      state.waiting.add(job);
    }
  }
  for (const Departure& departure : pool.recent_departures) {
    state.waiting.record_departure(departure);
  }
  for (const RunningJob& job : pool.running) {
    state.running.add(job);
  }
  std::vector<Decision> decisions = schedule(state, context, at_least);
  for (Decision& decision : cannot_start) {
    if (decisions.size() < at_least) {
      decisions.push_back(std::move(decision));
    }
  }
  return decisions;
}

std::vector<const RunningJob*> preemptible(const Pool& pool, const SchedulingContext& context) {
  std::vector<const RunningJob*> jobs;
  for (const RunningJob& job : pool.running) {
    if (is_preemptible(job, context.statuses, pool.now)) {
      jobs.push_back(&job);
    }
  }
  std::ranges::stable_sort(jobs, {}, [&](const RunningJob* job) {
    return unsaved_gpu_hours(job->gpus, job->unsaved_since, pool.now);
  });
  return jobs;
}

double unsaved_gpu_hours(double gpus, Time last_saved, Time now) {
  return gpus * to_hours(std::max(now - last_saved, Duration::zero()));
}

}  // namespace fleetpulse::share
