#include "models/share/replay.h"

#include <algorithm>
#include <cstddef>
#include <deque>
#include <set>
#include <utility>

#include "models/share/advice.h"
#include "models/share/period.h"
#include "models/share/priority.h"
#include "models/share/start_order.h"

namespace fleetpulse::share {
namespace {

/// GPUs by team. A team's sum is exactly 0 once its last job has gone, despite rounding.
struct TeamGpus {
  explicit TeamGpus(std::size_t teams) : gpus(teams), jobs(teams) {}

  void add(TeamId team, double job_gpus) {
    ++jobs[team];
    gpus[team] += job_gpus;
  }
  void remove(TeamId team, double job_gpus) {
    gpus[team] = --jobs[team] == 0 ? 0 : gpus[team] - job_gpus;
  }

  std::vector<double> gpus;
  std::vector<std::size_t> jobs;
};

class Simulation {
 public:
  Simulation(std::span<const TraceJob> trace, Policy policy, const ClusterSize& size,
             const BudgetTree& tree, const Site& site, Time measure_until)
      : trace_(trace),
        size_(size),
        most_gpus_(size.most_gpus({})),
        tree_(tree),
        site_(site),
        progress_(trace.size()),
        now_(trace.front().submitted),
        pool_{.gpus = size.at(now_),
              .waiting = {policy, tree.size()},
              .running = {tree.size(), now_, site.rules.assumed_checkpoint_interval}},
        held_(tree.size()),
        pending_(tree.size()),
        statuses_(tree.size()),
        ledger_(tree, site.share.half_life, site.time_zone),
        result_{.measured = {now_, measure_until}} {
    for (TeamId team = kRoot; team < tree.size(); ++team) {
      first_budget_dates_.insert(tree[team].from);
    }
    begin_hour();
  }

  Time now() const { return now_; }
  double spare_gpus() const { return *pool_.gpus - pool_.running.gpus() - pool_.waiting.gpus(); }
  std::span<const ReplayedAttempt> ended_attempts() const { return result_.attempts; }

  /// Runs up to `time`, and ends the jobs that end then. Jobs are admitted and started next.
  void advance_to(Time time) {
    while (next_event() < time) {
      step();
    }
    pass_time(time);
    end_jobs();
  }

  void admit(JobId id) {
    if (gpus_of(id) <= most_gpus_) {
      enqueue(id);
    }
  }

  void start_jobs() {
    // A cluster that shrinks keeps enough GPUs for the jobs that it has admitted.
    pool_.gpus = std::max({size_.at(now_), pool_.waiting.most_gpus(), pool_.running.gpus()});
    if (!pool_.waiting.empty()) {
      schedule_jobs();
    }
  }

  void drain() {
    while (!pool_.waiting.empty() || !ends_.empty()) {
      step();
    }
  }

  Replay finish(Time end) && {
    if (now_ < end) {
      advance_to(end);
    }
    if (now_ < result_.measured.to) {
      end_measurement();
    }
    return std::move(result_);
  }

 private:
  /// What the simulation knows of a job and the scheduler does not.
  struct Progress {
    Duration saved{0};
    Duration startup{0};  ///< Spent at the start of its next or current attempt.
    Time waited_since;
    Time started;
    Time protected_until;
    TeamId team = kRoot;
  };

  bool is_fair_share() const { return pool_.waiting.policy() == Policy::kFairShare; }
  double gpus_of(JobId id) const { return *trace_[id].descriptors.gpus; }
  Time end_of(JobId id) const {
    const Progress& job = progress_[id];
    return job.started + job.startup + trace_[id].runtime - job.saved;
  }

  void step() {
    pass_time(next_event());
    end_jobs();
    start_jobs();
  }

  Time next_event() const;
  void pass_time(Time until);
  void end_measurement();
  void begin_hour();
  Ledger ledger_now() const;
  void follow_dated_budgets();
  void end_jobs();
  void enqueue(JobId id);
  void schedule_jobs();
  void start(JobId id);
  void preempt(JobId id);
  void stop(JobId id, bool is_preempted);

  std::span<const TraceJob> trace_;
  const ClusterSize& size_;
  double most_gpus_;
  const BudgetTree& tree_;
  const Site& site_;
  std::set<Time> first_budget_dates_;

  std::vector<Progress> progress_;
  Time now_;
  PoolState pool_;
  std::set<std::pair<Time, JobId>> ends_;  // When the running jobs will really end.
  TeamGpus held_;
  TeamGpus pending_;
  std::vector<TeamStatus> statuses_;
  Hour hour_;
  Ledger ledger_;  // Up to `hour_`.
  Replay result_;
};

Time Simulation::next_event() const {
  return std::min({floor_to(now_, kHour) + kHour, size_.next_change(now_),
                   now_ < result_.measured.to ? result_.measured.to : kDistantFuture,
                   ends_.empty() ? kDistantFuture : ends_.begin()->first,
                   is_fair_share() ? pool_.running.next_unprotected() : kDistantFuture});
}

void Simulation::pass_time(Time until) {
  const double hours = to_hours(until - now_);
  for (TeamId team = kRoot; team < tree_.size(); ++team) {
    hour_.received[team] += held_.gpus[team] * hours;
    hour_.waited[team] += pending_.gpus[team] * hours;
  }
  hour_.capacity_gpu_hours += *pool_.gpus * hours;
  result_.capacity_gpu_hours += now_ < result_.measured.to ? *pool_.gpus * hours : 0;
  hour_.span.to = now_ = until;
  if (now_ == result_.measured.to) {
    end_measurement();
  }
  if (floor_to(now_, kHour) > hour_.span.from) {
    if (first_budget_dates_.upper_bound(hour_.span.from) != first_budget_dates_.upper_bound(now_)) {
      follow_dated_budgets();
    }
    ledger_.add(hour_);
    begin_hour();
  }
}

void Simulation::end_measurement() {
  result_.measured.to = now_;
  result_.totals = ledger_now().totals();
}

void Simulation::begin_hour() {
  hour_ = {{now_, now_}, 0, std::vector<double>(tree_.size()), std::vector<double>(tree_.size())};
}

Ledger Simulation::ledger_now() const {
  Ledger ledger = ledger_;
  ledger.add(hour_);
  return ledger;
}

/// Moves a team's jobs from the default leaf to its own when its first budget begins.
void Simulation::follow_dated_budgets() {
  const auto placed_again = [&](auto job, TeamGpus& gpus) {
    gpus.remove(job.team, job.gpus);
    progress_[job.id].team = job.team = tree_.place(trace_[job.id].descriptors.team, now_);
    gpus.add(job.team, job.gpus);
    return job;
  };
  for (const PendingJob& job : pool_.waiting.remove_all()) {
    pool_.waiting.add(placed_again(job, pending_));
  }
  for (const auto& [end, id] : ends_) {
    pool_.running.add(placed_again(pool_.running.remove(id), held_));
  }
}

void Simulation::end_jobs() {
  while (!ends_.empty() && ends_.begin()->first <= now_) {
    stop(pool_.running.remove(ends_.begin()->second).id, false);
  }
  // A job that outlives its prediction is expected to end at its limit, and after that a minute
  // from now.
  for (const JobId id : pool_.running.advance_to(now_)) {
    RunningJob job = pool_.running.remove(id);
    job.expected_end = std::max(
        progress_[id].started + limit_of(trace_[id].descriptors, site_.rules), now_ + kMinute);
    pool_.running.add(job);
  }
}

void Simulation::enqueue(JobId id) {
  const Descriptors& job = trace_[id].descriptors;
  Progress& progress = progress_[id];
  progress.waited_since = now_;
  progress.team = tree_.place(job.team, now_);
  const std::optional<Duration>& predicted = trace_[id].predicted;
  const Duration whole = predicted >= progress.saved ? *predicted : limit_of(job, site_.rules);
  pool_.waiting.add(
      {.id = id,
       .team = progress.team,
       .gpus = *job.gpus,
       .since = now_,
       .expected = progress.startup + std::max(whole - progress.saved, Duration{1}),
       // Every attempt makes progress, or two jobs could preempt each other for ever.
       .min_runtime = std::max(min_runtime_of(job, site_.share), progress.startup + kMinute),
       .priority = rank_of(job.priority, site_.share).value_or(0),
       .is_small_debug = is_small_debug(job, site_.share)});
  pending_.add(progress.team, *job.gpus);
}

void Simulation::schedule_jobs() {
  // Team statuses are costly to work out, and decide nothing when every waiting job fits.
  if (is_fair_share() && pool_.waiting.gpus() > *pool_.gpus - pool_.running.gpus()) {
    statuses_ = team_statuses(ledger_now(), {now_, *pool_.gpus, held_.gpus, pending_.gpus});
  }
  for (const Decision& decision : schedule(pool_, {tree_, statuses_, site_.share})) {
    for (const JobId victim : decision.preempts) {
      preempt(victim);
    }
    start(decision.job);
  }
}

void Simulation::start(JobId id) {
  Progress& progress = progress_[id];
  progress.started = now_;
  progress.protected_until = pool_.running[id].protected_until;
  ends_.emplace(end_of(id), id);
  pending_.remove(progress.team, gpus_of(id));
  held_.add(progress.team, gpus_of(id));
}

void Simulation::preempt(JobId id) {
  stop(id, true);
  Progress& progress = progress_[id];
  const Time last_saved = pool_.running.last_saved({.protected_until = progress.protected_until});
  progress.saved += last_saved - progress.started - progress.startup;
  progress.startup = site_.rules.assumed_startup;
  if (now_ <= result_.measured.to) {
    result_.lost_gpu_hours += unsaved_gpu_hours(gpus_of(id), last_saved, now_);
  }
  enqueue(id);
}

void Simulation::stop(JobId id, bool is_preempted) {
  const Progress& progress = progress_[id];
  ends_.erase({end_of(id), id});
  result_.attempts.push_back({id, progress.waited_since, {progress.started, now_}, is_preempted});
  held_.remove(progress.team, gpus_of(id));
  result_.lost_gpu_hours +=
      gpus_of(id) * to_hours(std::clamp(result_.measured.to - progress.started, Duration::zero(),
                                        progress.startup));
}

class OnlyPool final : public Dispatcher {
 public:
  std::size_t dispatch(JobId /*job*/, std::span<const double> /*spare_gpus*/) override { return 0; }
  void note_finish(JobId /*job*/, Time /*now*/) override {}
};

Time end_of_attempt(const ReplayedAttempt& attempt) {
  return attempt.ran.to;
}

/// Advances every pool to `time`, and tells the dispatcher what finished meanwhile. `told` counts
/// each pool's attempts that were looked at before.
void advance_pools(std::deque<Simulation>& pools, Time time, std::vector<std::size_t>& told,
                   Dispatcher& dispatcher) {
  std::vector<ReplayedAttempt> ended;
  for (std::size_t index = 0; index < pools.size(); ++index) {
    pools[index].advance_to(time);
    const auto news = pools[index].ended_attempts().subspan(told[index]);
    ended.insert(ended.end(), news.begin(), news.end());
    told[index] += news.size();
  }
  std::ranges::stable_sort(ended, {}, end_of_attempt);
  for (const ReplayedAttempt& attempt : ended) {
    if (!attempt.was_preempted) {
      dispatcher.note_finish(attempt.job, attempt.ran.to);
    }
  }
}

/// Runs the pools until all are empty, and adds up their results.
Replay finish_pools(std::deque<Simulation>& pools) {
  std::ranges::for_each(pools, &Simulation::drain);
  const Time end = std::ranges::max_element(pools, {}, &Simulation::now)->now();
  Replay whole;
  for (Simulation& pool : pools) {
    const Replay part = std::move(pool).finish(end);
    whole.attempts.insert(whole.attempts.end(), part.attempts.begin(), part.attempts.end());
    whole.measured = part.measured;
    whole.capacity_gpu_hours += part.capacity_gpu_hours;
    whole.lost_gpu_hours += part.lost_gpu_hours;
    whole.totals.resize(part.totals.size());
    for (std::size_t team = 0; team < part.totals.size(); ++team) {
      whole.totals[team] += part.totals[team];
    }
  }
  std::ranges::stable_sort(whole.attempts, {}, end_of_attempt);
  return whole;
}

}  // namespace

Replay replay(std::span<const TraceJob> trace, Policy policy, const ClusterSize& size,
              const BudgetTree& tree, const Site& site, Time measure_until) {
  OnlyPool dispatcher;
  return replay_on_pools(trace, policy, {&size, 1}, dispatcher, tree, site, measure_until);
}

Replay replay_on_pools(std::span<const TraceJob> trace, Policy policy,
                       std::span<const ClusterSize> pools, Dispatcher& dispatcher,
                       const BudgetTree& tree, const Site& site, Time measure_until) {
  std::deque<Simulation> simulations;
  for (const ClusterSize& size : pools) {
    simulations.emplace_back(trace, policy, size, tree, site, measure_until);
  }
  std::vector<std::size_t> told(pools.size());
  std::vector<double> spare_gpus(pools.size());
  for (JobId next{0}; next < trace.size();) {
    const Time now = trace[next].submitted;
    advance_pools(simulations, now, told, dispatcher);
    for (; next < trace.size() && trace[next].submitted <= now; ++next) {
      std::ranges::transform(simulations, spare_gpus.begin(), &Simulation::spare_gpus);
      simulations[dispatcher.dispatch(next, spare_gpus)].admit(next);
    }
    std::ranges::for_each(simulations, &Simulation::start_jobs);
  }
  return finish_pools(simulations);
}

}  // namespace fleetpulse::share
