#include "models/share/advice.h"

#include <algorithm>
#include <functional>
#include <queue>
#include <ranges>
#include <tuple>
#include <unordered_set>
#include <utility>

#include "models/share/lineup.h"
#include "models/share/period.h"

namespace fleetpulse::share {
namespace {

/// Fractions of a GPU do not add up exactly.
constexpr double kRoundingGpus = 1e-6;

/// The places of waiting jobs, with the pool's running jobs changed as the advice goes along.
class Adviser {
 public:
  Adviser(PoolState& pool, const Terms& terms, std::size_t at_least)
      : pool_(pool),
        terms_(terms),
        at_least_(at_least),
        now_(pool.running.now()),
        policy_(pool.waiting.policy()),
        lineup_(pool, terms) {}

  std::vector<Place> advise() && {
    if (pool_.gpus) {
      start_what_fits();
    }
    list_the_rest();
    return std::move(places_);
  }

 private:
  double free_gpus() const { return *pool_.gpus + kRoundingGpus - pool_.running.gpus(); }
  bool is_over_budget(TeamId team) const { return terms_.standings[team].is_over_budget; }

  void start_what_fits();
  void start(const Waiting& job, Reason reason, std::vector<JobId> preempts = {});
  bool may_preempt(const Turn& turn) const;
  std::vector<const Running*> cheapest_victims(double gpus) const;
  std::vector<JobId> make_room(const Turn& turn);
  void wait(const Turn& turn);
  Gap gap_before(const Turn& turn) const;
  void backfill(Gap gap, bool first_may_preempt);
  void list_the_rest();

  PoolState& pool_;
  const Terms& terms_;
  std::size_t at_least_;
  Time now_;
  Policy policy_;
  Lineup lineup_;
  std::vector<Place> places_;
  std::unordered_set<JobId> backfilled_;
};

void Adviser::start_what_fits() {
  while (const std::optional<Turn> turn = lineup_.next()) {
    const Waiting& job = *turn->job;
    lineup_.charge(job);
    std::vector<JobId> victims = job.gpus > free_gpus() ? make_room(*turn) : std::vector<JobId>{};
    if (job.gpus > free_gpus()) {
      wait(*turn);
      return;
    }
    start(job, turn->reason, std::move(victims));
  }
}

void Adviser::start(const Waiting& job, Reason reason, std::vector<JobId> preempts) {
  places_.push_back({job.id, reason, true, std::move(preempts)});
  pool_.running.add(as_started(job, now_));
}

/// Whether the job may preempt those of teams that are over budget.
bool Adviser::may_preempt(const Turn& turn) const {
  return policy_ == Policy::kFairShare &&
         (turn.reason != Reason::kFairShare || !is_over_budget(turn.job->team));
}

/// Preemptible jobs that free `gpus` between them, least unsaved work first; none if all would not.
std::vector<const Running*> Adviser::cheapest_victims(double gpus) const {
  const std::vector<RunningJobs::Team>& teams = pool_.running.teams();
  std::vector<TeamId> over_budget;
  double on_offer = 0;
  for (TeamId team = kRoot; team < teams.size(); ++team) {
    if (is_over_budget(team) && !teams[team].unprotected.empty()) {
      over_budget.push_back(team);
      on_offer += teams[team].unprotected_gpus;
    }
  }
  if (on_offer < gpus) {
    return {};
  }
  std::vector<std::tuple<double, JobId, const Running*>> heap;
  for (const TeamId team : over_budget) {
    for (const auto& [id, job] : teams[team].unprotected) {
      heap.emplace_back(unsaved_gpu_hours(job->gpus, pool_.running.last_saved(*job), now_), id,
                        job);
    }
  }
  std::ranges::make_heap(heap, std::greater{});
  std::vector<const Running*> victims;
  for (; gpus > 0 && !heap.empty(); heap.pop_back()) {
    std::ranges::pop_heap(heap, std::greater{});
    gpus -= victims.emplace_back(std::get<const Running*>(heap.back()))->gpus_in_service();
  }
  return gpus > 0 ? std::vector<const Running*>{} : victims;
}

/// Preempts enough for the job, or nothing.
std::vector<JobId> Adviser::make_room(const Turn& turn) {
  if (!may_preempt(turn)) {
    return {};
  }
  double missing_gpus = turn.job->gpus - free_gpus();
  const std::vector<const Running*> chosen = cheapest_victims(missing_gpus);
  for (const Running* holder : chosen) {
    missing_gpus -= holder->gpus_in_service();
  }
  // A large victim may have made earlier ones needless.
  std::vector<JobId> victims;
  for (const Running* holder : chosen | std::views::reverse) {
    if (missing_gpus + holder->gpus_in_service() <= 0) {
      missing_gpus += holder->gpus_in_service();
    } else {
      victims.push_back(pool_.running.remove(holder->id).id);
    }
  }
  std::ranges::reverse(victims);
  return victims;
}

/// Reserves GPUs for the first job that cannot start, and fills the gap until then.
void Adviser::wait(const Turn& turn) {
  const bool can_backfill = (policy_ == Policy::kFairShare || policy_ == Policy::kBackfill) &&
                            pool_.waiting.least_gpus() <= free_gpus();
  if (!can_backfill && places_.size() >= at_least_) {
    return;
  }
  const Gap gap = gap_before(turn);
  if (can_backfill) {
    backfill(gap, may_preempt(turn));
  }
  if (places_.size() < at_least_) {
    places_.push_back(
        {.job = turn.job->id, .reason = turn.reason, .reserved_for = now_ + gap.length});
  }
}

/// Lasts until enough running jobs should have ended, or can be preempted, for the job to fit.
Gap Adviser::gap_before(const Turn& turn) const {
  using Release = RunningJobs::Releases::const_iterator;
  using Rest = std::pair<Release, Release>;  // Of one team's releases.
  const auto is_later = [](const Rest& one, const Rest& other) {
    return one.first->first > other.first->first;
  };
  std::priority_queue<Rest, std::vector<Rest>, decltype(is_later)> rests{is_later};
  const std::vector<RunningJobs::Team>& teams = pool_.running.teams();
  const bool has_claim = may_preempt(turn);
  for (TeamId team = kRoot; team < teams.size(); ++team) {
    const RunningJobs::Releases& releases =
        has_claim && is_over_budget(team) ? teams[team].at_end_or_yield : teams[team].at_end;
    if (!releases.empty()) {
      rests.emplace(releases.begin(), releases.end());
    }
  }

  Gap gap{free_gpus(), free_gpus() - turn.job->gpus};
  while (!rests.empty()) {
    auto [release, end] = rests.top();
    const Duration length = std::max(release->first.first - now_, Duration::zero());
    if (gap.spare_gpus >= 0 && length > gap.length) {
      break;
    }
    gap.length = length;
    gap.spare_gpus += release->second;
    rests.pop();
    if (++release != end) {
      rests.emplace(release, end);
    }
  }
  return gap;
}

void Adviser::backfill(Gap gap, bool first_may_preempt) {
  Lineup candidates = lineup_;
  candidates.narrow_to(gap, first_may_preempt);
  while (const std::optional<Turn> turn = candidates.next()) {
    const Waiting& job = *turn->job;
    start(job, Reason::kBackfill);
    backfilled_.insert(job.id);
    lineup_.charge(job);
    candidates.charge(job);
    gap.free_gpus -= job.gpus;
    gap.spare_gpus -=
        gap.outlasts(job, first_may_preempt && is_over_budget(job.team)) ? 0 : job.gpus;
    candidates.narrow_to(gap, first_may_preempt);
  }
}

void Adviser::list_the_rest() {
  for (std::optional<Turn> turn; places_.size() < at_least_ && (turn = lineup_.next());) {
    if (!backfilled_.contains(turn->job->id)) {
      places_.push_back({turn->job->id, turn->reason});
      lineup_.charge(*turn->job);
    }
  }
}

}  // namespace

std::vector<Place> schedule(PoolState& pool, const Terms& terms, std::size_t at_least) {
  std::vector<Place> places = Adviser{pool, terms, at_least}.advise();
  for (const Place& place : places) {
    if (place.starts_now) {
      const Waiting job = pool.waiting.remove(place.job);
      pool.waiting.note({job.team, job.since, pool.running.now()});
    }
  }
  return places;
}

std::vector<Place> advise(Policy policy, const Pool& pool, const Terms& terms,
                          std::size_t at_least) {
  const std::size_t teams = terms.tree.size();
  PoolState state{pool.gpus, pool.price, {policy, teams}, {teams, pool.now}};
  std::vector<Place> cannot_start;
  for (const Waiting& job : pool.waiting) {
    if (job.is_blocked || (pool.gpus && job.gpus > *pool.gpus)) {
      cannot_start.push_back({job.id, job.is_blocked ? Reason::kBlocked : Reason::kTooLarge});
    } else {
      state.waiting.add(job);
    }
  }
  for (const Start& start : pool.recent_starts) {
    state.waiting.note(start);
  }
  for (const Running& job : pool.running) {
    state.running.add(job);
  }
  std::vector<Place> places = schedule(state, terms, at_least);
  for (Place& place : cannot_start) {
    if (places.size() < at_least) {
      places.push_back(std::move(place));
    }
  }
  return places;
}

std::vector<const Running*> preemptible(const Pool& pool, const Terms& terms) {
  std::vector<const Running*> jobs;
  for (const Running& job : pool.running) {
    if (is_preemptible(job, terms.standings, pool.now)) {
      jobs.push_back(&job);
    }
  }
  std::ranges::stable_sort(jobs, {}, [&](const Running* job) {
    return unsaved_gpu_hours(job->gpus, job->unsaved_since, pool.now);
  });
  return jobs;
}

double unsaved_gpu_hours(double gpus, Time last_saved, Time now) {
  return gpus * in_hours(std::max(now - last_saved, Duration::zero()));
}

}  // namespace fleetpulse::share
