#include "models/share/replay.h"

#include <algorithm>
#include <stdexcept>
#include <string>
#include <utility>

#include "models/share/advice.h"
#include "models/share/period.h"
#include "models/share/priority.h"

namespace fleetpulse::share {
namespace {

/// Each piece of advice looks at every waiting job. This many looks take some tens of seconds.
constexpr std::size_t kMaxLooks = 3'000'000'000;

class Simulation {
 public:
  Simulation(std::span<const TraceJob> trace, Policy policy, double gpus, const BudgetTree& tree,
             const Site& site, Time measure_until)
      : trace_(trace),
        policy_(policy),
        gpus_(gpus),
        tree_(tree),
        site_(site),
        progress_(trace.size()),
        now_(trace.front().submitted),
        held_(tree.size()),
        awaited_(tree.size()),
        ledger_(tree, site.share.half_life),
        result_{.measured = {now_, measure_until}} {
    begin_hour();
  }

  Replay run() && {
    while (arrived_ < trace_.size() || !waiting_.empty() || !running_.empty()) {
      pass_time(next_event());
      end_jobs();
      admit_jobs();
      if (!waiting_.empty()) {
        follow_advice();
      }
    }
    if (now_ < result_.measured.to) {
      close_books();
    }
    return std::move(result_);
  }

 private:
  /// What a scheduler would not know.
  struct Progress {
    Duration saved{0};
    Duration startup{0};  ///< What its next or present stint begins with.
    Time waited_since;
    Time started;
  };

  Time end_of(JobId id) const {
    const Progress& job = progress_[id];
    return job.started + job.startup + trace_[id].runtime - job.saved;
  }

  Time next_event() const;
  void pass_time(Time until);
  void close_books();
  void begin_hour();
  Ledger ledger_now() const;
  void follow_dated_budgets();
  void end_jobs();
  void admit_jobs();
  void enqueue(JobId id);
  void follow_advice();
  void start(JobId id);
  void preempt(JobId id);
  void stop(const Running& job, bool is_preempted);

  std::span<const TraceJob> trace_;
  Policy policy_;
  double gpus_;
  const BudgetTree& tree_;
  const Site& site_;

  std::vector<Progress> progress_;
  Time now_;
  std::size_t arrived_ = 0;
  std::size_t looks_ = 0;
  std::vector<Waiting> waiting_;
  std::vector<Running> running_;
  std::vector<Start> starts_;
  std::vector<double> held_;  // GPUs by team, as is the next.
  std::vector<double> awaited_;
  Hour hour_;
  Ledger ledger_;  // Up to `hour_`.
  Replay result_;
};

Time Simulation::next_event() const {
  Time next = floor_to(now_, kHour) + kHour;
  if (arrived_ < trace_.size()) {
    next = std::min(next, trace_[arrived_].submitted);
  }
  if (now_ < result_.measured.to) {
    next = std::min(next, result_.measured.to);
  }
  for (const Running& job : running_) {
    next = std::min(next, end_of(job.id));
    if (policy_ == Policy::kFairShare && job.protected_until > now_) {
      next = std::min(next, job.protected_until);
    }
  }
  return next;
}

void Simulation::pass_time(Time until) {
  const double hours = in_hours(until - now_);
  for (TeamId team = kRoot; team < tree_.size(); ++team) {
    hour_.received[team] += held_[team] * hours;
    hour_.waited[team] += awaited_[team] * hours;
  }
  hour_.capacity_gpu_hours += gpus_ * hours;
  hour_.span.to = now_ = until;
  if (now_ == result_.measured.to) {
    close_books();
  }
  if (floor_to(now_, kHour) > hour_.span.from) {
    ledger_.book(hour_);
    begin_hour();
    follow_dated_budgets();
  }
}

void Simulation::close_books() {
  result_.measured.to = now_;
  result_.totals = ledger_now().totals();
}

void Simulation::begin_hour() {
  hour_ = {{now_, now_}, 0, std::vector<double>(tree_.size()), std::vector<double>(tree_.size())};
}

Ledger Simulation::ledger_now() const {
  Ledger ledger = ledger_;
  ledger.book(hour_);
  return ledger;
}

/// A team leaves the default when its first budget begins. Counting afresh also sheds rounding.
void Simulation::follow_dated_budgets() {
  const auto count = [&](auto& jobs, std::vector<double>& gpus) {
    std::ranges::fill(gpus, 0);
    for (auto& job : jobs) {
      if (tree_.is_default(job.team)) {
        job.team = tree_.place(trace_[job.id].descriptors.team, now_);
      }
      gpus[job.team] += job.gpus;
    }
  };
  count(waiting_, awaited_);
  count(running_, held_);
}

void Simulation::end_jobs() {
  const auto ended = std::ranges::stable_partition(
      running_, [&](const Running& job) { return end_of(job.id) > now_; });
  for (const Running& job : ended) {
    stop(job, false);
  }
  running_.erase(ended.begin(), ended.end());

  for (Running& job : running_) {
    // A job that outlives its prediction is given until its limit, and after that a while longer.
    const Time limit =
        progress_[job.id].started + limit_of(trace_[job.id].descriptors, site_.rules);
    if (job.expected_end <= now_) {
      job.expected_end = std::max(limit, now_ + kMinute);
    }
    if (const Duration past = now_ - job.protected_until; past >= Duration::zero()) {
      job.unsaved_since = now_ - past % site_.rules.assumed_checkpoint_interval;
    }
  }
}

void Simulation::admit_jobs() {
  for (; arrived_ < trace_.size() && trace_[arrived_].submitted <= now_; ++arrived_) {
    if (trace_[arrived_].descriptors.gpus <= gpus_) {
      enqueue(arrived_);
    }
  }
}

void Simulation::enqueue(JobId id) {
  const Descriptors& job = trace_[id].descriptors;
  Progress& progress = progress_[id];
  progress.waited_since = now_;
  const std::optional<Duration>& predicted = trace_[id].predicted;
  const Duration whole = predicted >= progress.saved ? *predicted : limit_of(job, site_.rules);
  waiting_.push_back(
      {.id = id,
       .team = tree_.place(job.team, now_),
       .gpus = *job.gpus,
       .since = now_,
       .expected = progress.startup + std::max(whole - progress.saved, Duration{1}),
       // Every stint gets something done, or two jobs could preempt each other for ever.
       .min_runtime = std::max(min_runtime_of(job, site_.share), progress.startup + kMinute),
       .priority = rank_of(job.priority, site_.share).value_or(0),
       .is_small_debug = is_small_debug(job, site_.share)});
  awaited_[waiting_.back().team] += *job.gpus;
}

void Simulation::follow_advice() {
  looks_ += waiting_.size();
  if (looks_ > kMaxLooks) {
    throw std::length_error("the queue grows too deep to replay, with " +
                            std::to_string(waiting_.size()) +
                            " jobs waiting: take fewer days, or less load");
  }
  const std::vector<Standing> standings =
      policy_ == Policy::kFairShare ? standings_of(ledger_now(), {now_, gpus_, held_, awaited_})
                                    : std::vector<Standing>(tree_.size());
  const auto recent =
      std::ranges::lower_bound(starts_, now_ - site_.share.max_wait, {}, &Start::time);
  const Pool pool{.now = now_,
                  .gpus = gpus_,
                  .waiting = waiting_,
                  .running = running_,
                  .recent_starts = {recent, starts_.end()}};
  for (const Place& place : advise(policy_, pool, {tree_, standings, site_.share})) {
    for (const JobId victim : place.preempts) {
      preempt(victim);
    }
    start(place.job);
  }
}

void Simulation::start(JobId id) {
  const auto job = std::ranges::find(waiting_, id, &Waiting::id);
  progress_[id].started = now_;
  running_.push_back(as_started(*job, now_));
  starts_.push_back({job->team, job->since, now_});
  awaited_[job->team] -= job->gpus;
  held_[job->team] += job->gpus;
  waiting_.erase(job);
}

void Simulation::preempt(JobId id) {
  const auto job = std::ranges::find(running_, id, &Running::id);
  stop(*job, true);
  Progress& progress = progress_[id];
  progress.saved += job->unsaved_since - progress.started - progress.startup;
  progress.startup = site_.rules.assumed_startup;
  if (now_ <= result_.measured.to) {
    result_.lost_gpu_hours += unsaved_gpu_hours(*job, now_);
  }
  running_.erase(job);
  enqueue(id);
}

void Simulation::stop(const Running& job, bool is_preempted) {
  const Progress& progress = progress_[job.id];
  result_.stints.push_back({job.id, progress.waited_since, {progress.started, now_}, is_preempted});
  held_[job.team] -= job.gpus;
  result_.lost_gpu_hours += job.gpus * in_hours(std::clamp(result_.measured.to - progress.started,
                                                           Duration::zero(), progress.startup));
}

}  // namespace

Replay replay(std::span<const TraceJob> trace, Policy policy, double gpus, const BudgetTree& tree,
              const Site& site, Time measure_until) {
  return Simulation{trace, policy, gpus, tree, site, measure_until}.run();
}

}  // namespace fleetpulse::share
