#include "simulator/trainer.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "simulator/power.h"

namespace fleetpulse::simulator {
namespace {

using std::chrono::seconds;

constexpr double kStallsPerDay = 1.5;
constexpr double kPretrainingBugsPerDay = 0.4;
constexpr double kIntervalJitter = 0.01;
constexpr int kIntervalsForPace = 5;

struct FateOdds {
  Fate fate;
  double weight;
};

/// For everyday jobs, whose limit is usually longer than they need.
constexpr auto kFates = std::to_array<FateOdds>({{Fate::kTimeout, 84},
                                                 {Fate::kCrash, 8},
                                                 {Fate::kCancel, 5},
                                                 {Fate::kOom, 2},
                                                 {Fate::kHang, 1}});

Time next_due(Time now, Duration interval) {
  return interval > Duration::zero() ? now + interval : kDistantFuture;
}

Duration time_for(std::int64_t steps, double step_seconds) {
  return std::max(from_seconds(static_cast<double>(steps) * step_seconds), Duration{1});
}

double round_to_thousandths(double value) {
  return std::round(value * 1000) / 1000;
}

}  // namespace

void Trainer::start(std::vector<std::size_t> nodes) {
  const double noise = world_.random.spread(world_.options.throughput_noise);
  attempt_ = {.started = world_.now,
              .step_seconds = job_.workload->step_seconds(job_.pool, job_.gpus) / noise,
              .step = job_.saved_step,
              .nodes = std::move(nodes)};
  attempt_.loads = training_loads(world_.site, job_);
  job_.account.open_attempt(world_.now, job_.gpus);
  truth().queued_gpu_hours +=
      static_cast<double>(job_.gpus) * to_hours(world_.now - job_.waiting_since);
  choose_fate();

  const Duration startup = startup_time();
  const Duration until_fate = attempt_.fate_at - world_.now;
  if (!job_.workload->reports) {
    const Duration needed =
        startup + time_for(job_.total_steps - attempt_.step, attempt_.step_seconds);
    attempt_.ending = until_fate < needed ? fated_ending() : Ending{};
    enter(Phase::kUnobserved, std::min(until_fate, needed));
  } else if (until_fate < startup && attempt_.fate != Fate::kHang) {
    end_after(until_fate, fated_ending());
  } else {
    enter(Phase::kStarting, startup);
  }
}

std::optional<Ending> Trainer::wake() {
  switch (attempt_.phase) {
    case Phase::kStarting:
    case Phase::kRestarting:
      resume();
      break;
    case Phase::kTraining:
      report_progress();
      break;
    case Phase::kCheckpointing:
      report_checkpoint();
      break;
    case Phase::kEvaluating:
      report_evaluation();
      break;
    case Phase::kUnobserved:
    case Phase::kEnding:
      return attempt_.ending;
  }
  carry_on();
  return std::nullopt;
}

void Trainer::suffer(const Blow& blow) {
  Random& random = world_.random;
  const Recovery recovery = job_.workload->recovery;
  const bool under_way = attempt_.steady_intervals > 0 && job_.gpus >= kGpusPerNode;
  if (!blow.reset || recovery == Recovery::kRequeue || !under_way) {
    // Now and then nothing notices, and the other ranks wait until someone cancels the job.
    const bool unnoticed = job_.gpus > kGpusPerNode && random.chance(0.05);
    const Duration delay = unnoticed ? random.between(12 * kMinute, 30 * kMinute)
                                     : random.between(seconds{20}, seconds{90});
    attempt_.hangs_at = job_.gpus > 1 ? std::min(attempt_.hangs_at, world_.now) : attempt_.hangs_at;
    end_after(delay,
              {unnoticed ? EndState::kCancelled : EndState::kNodeFail, blow.category, blow.node});
    return;
  }
  count_interruption(blow.category, true);
  if (recovery == Recovery::kLocal && attempt_.phase == Phase::kTraining) {
    ++truth().local_interruptions;
    attempt_.outage = {world_.now, world_.now + *blow.reset + kMinute, blow.node};
    attempt_.unsettled_until = attempt_.outage->until + kBlameMargin;
  } else {
    restart_after(*blow.reset);
  }
}

void Trainer::stop(const Ending& ending) {
  const bool interrupted = !ending.cause.empty();
  if (interrupted) {
    count_interruption(ending.cause, !ending.node.empty());
  }
  if (ending.state == EndState::kPreempted || ending.state == EndState::kMaintenance) {
    ++truth().planned_interruptions;
  }
  job_.account.close_attempt(world_.now, ending.state == EndState::kCompleted, interrupted,
                             truth());
  set_drawing_power(world_.site, attempt_, false);
  job_.alarm = 0;

  JobEvent event{.type = JobEventType::kEnded, .state = ending.state};
  if (ending.state == EndState::kNodeFail) {
    event.node = ending.node;
  }
  if (attempt_.steady_intervals > 0) {
    event.throughput = round_to_thousandths(job_.workload->work_per_step() / attempt_.step_seconds);
  }
  emit(std::move(event));
}

void Trainer::emit(JobEvent event) const {
  event.time = world_.now;
  world_.emit(world_.site.pools[job_.pool].cluster, JobMessage{job_.id, std::move(event)});
}

void Trainer::enter(Phase phase, Duration length) {
  attempt_.phase = phase;
  attempt_.phase_began = world_.now;
  job_.alarm = world_.after(length, Task::kWakeJob, job_.slot);
  const bool computing = phase == Phase::kUnobserved || phase == Phase::kEvaluating ||
                         (phase == Phase::kTraining && attempt_.stall == Duration::zero());
  set_drawing_power(world_.site, attempt_, computing);
}

void Trainer::end_after(Duration delay, const Ending& ending) {
  attempt_.ending = ending;
  enter(Phase::kEnding, delay);
}

void Trainer::choose_fate() {
  Random& random = world_.random;
  Duration delay{0};
  if (job_.workload->pretraining) {
    attempt_.fate = random.chance(0.8) ? Fate::kCrash : Fate::kHang;
    delay = kMinute + random.wait(kPretrainingBugsPerDay);
  } else {
    attempt_.fate = random.pick_weighted(kFates).fate;
    // Bugs end a job early, while users cancel at any time.
    const bool bug = attempt_.fate == Fate::kCrash || attempt_.fate == Fate::kOom;
    delay = bug ? random.around(4 * kMinute, 1.2) : random.between(kMinute, job_.time_limit / 2);
  }
  const Time deadline = attempt_.started + job_.time_limit;
  attempt_.fate_at = world_.now + delay;
  if (attempt_.fate == Fate::kTimeout || attempt_.fate_at >= deadline) {
    attempt_.fate = Fate::kTimeout;
    attempt_.fate_at = deadline;
  }
}

void Trainer::meet_fate(Duration delay) {
  const bool restarts = job_.workload->pretraining && attempt_.steady_intervals > 0;
  if (attempt_.fate == Fate::kCrash && restarts && world_.random.chance(0.5)) {
    count_interruption("unknown", false);
    restart_after(delay);
    choose_fate();
    return;
  }
  if (attempt_.fate == Fate::kHang) {
    attempt_.hangs_at = world_.now + delay;
    const Duration unnoticed = world_.random.between(12 * kMinute, 40 * kMinute);
    delay += unnoticed + 4 * time_for(attempt_.steps_under_way, attempt_.step_seconds);
  }
  end_after(delay, fated_ending());
}

Ending Trainer::fated_ending() const {
  switch (attempt_.fate) {
    case Fate::kCrash:
      return {EndState::kFailed, "software"};
    case Fate::kOom:
      return {EndState::kOom, "software"};
    case Fate::kHang:
      return {EndState::kCancelled, job_.workload->reports ? "hang" : ""};
    case Fate::kCancel:
      return {EndState::kCancelled};
    case Fate::kTimeout:
      break;
  }
  return {EndState::kTimeout};
}

/// Over a minute: a second resume within a minute would be read as another rank's.
Duration Trainer::startup_time() {
  const double typical_s = 30 + 2 * std::sqrt(static_cast<double>(job_.gpus));
  return kMinute + world_.random.around(from_seconds(typical_s), 0.4);
}

void Trainer::restart_after(Duration delay) {
  // Containers are up already, which halves the wait.
  const Duration length = delay + kMinute + startup_time() / 2;
  attempt_.unsettled_until = world_.now + length + kBlameMargin;
  enter(Phase::kRestarting, length);
}

void Trainer::resume() {
  attempt_.step = job_.saved_step;
  attempt_.steady_intervals = 0;
  attempt_.next_checkpoint = next_due(world_.now, job_.workload->checkpoint_interval);
  attempt_.next_evaluation = next_due(world_.now, job_.workload->evaluation_interval);
  job_.account.resumed(world_.now);
  emit({.type = JobEventType::kResumed, .step = attempt_.step});
}

void Trainer::carry_on() {
  Random& random = world_.random;
  const bool whole = !attempt_.outage;
  const bool in_time = world_.now + 5 * kMinute < attempt_.started + job_.time_limit;
  if (attempt_.step == job_.total_steps) {
    end_after(random.between(seconds{5}, seconds{45}), {});
  } else if (whole && in_time && world_.now >= attempt_.next_checkpoint) {
    enter(Phase::kCheckpointing, random.around(job_.workload->checkpoint_cost, 0.2));
  } else if (whole && in_time && world_.now >= attempt_.next_evaluation) {
    enter(Phase::kEvaluating, random.between(seconds{30}, 3 * kMinute));
  } else {
    train();
  }
}

void Trainer::train() {
  Random& random = world_.random;
  const double interval_s = to_seconds(world_.options.progress_interval);
  attempt_.steps_under_way = std::clamp<std::int64_t>(
      std::llround(interval_s / attempt_.step_seconds), 1, job_.total_steps - attempt_.step);
  const double jitter = random.uniform(1 - kIntervalJitter, 1 + kIntervalJitter);
  const Duration length = time_for(attempt_.steps_under_way, attempt_.step_seconds * jitter);

  // No stall or hang is simulated until enough steps show the usual pace.
  const bool settled = !attempt_.unsettled_until;
  const bool paced = attempt_.steady_intervals >= kIntervalsForPace;
  const Duration until_fate = attempt_.fate_at - world_.now;
  if (settled && until_fate < length && (paced || attempt_.fate != Fate::kHang)) {
    meet_fate(std::max(until_fate, Duration{1}));
    return;
  }
  if (settled && paced && random.chance(kStallsPerDay * to_seconds(length) / to_seconds(kDay))) {
    const Duration least = 5 * length / 2 + seconds{150};
    const Duration stall = random.between(least, 2 * least);
    attempt_.stall = length + stall < until_fate ? stall : Duration::zero();
  }
  enter(Phase::kTraining, length + attempt_.stall);
}

void Trainer::report_progress() {
  const Time now = world_.now;
  const Duration length = now - attempt_.phase_began;
  const Duration stall = std::exchange(attempt_.stall, Duration::zero());
  std::optional<Outage>& outage = attempt_.outage;
  const double degraded_gpu_hours =
      outage ? replica_gpus() * to_hours(std::min(length, now - outage->since)) : 0;
  job_.account.trained(now, stall, degraded_gpu_hours);
  attempt_.step += attempt_.steps_under_way;
  attempt_.steady_intervals = stall > Duration::zero() ? 0 : attempt_.steady_intervals + 1;

  const double present =
      1 - degraded_gpu_hours / (static_cast<double>(job_.gpus) * to_hours(length));
  const double work =
      static_cast<double>(attempt_.steps_under_way) * job_.workload->work_per_step() * present;
  const double busy = present * to_seconds(length - stall) / to_seconds(length);
  emit({.type = JobEventType::kProgress,
        .step = attempt_.step,
        .throughput = round_to_thousandths(work / to_seconds(length)),
        .gpu_util = round_to_thousandths(job_.workload->gpu_util * busy)});

  if (outage && (now >= outage->until || attempt_.step == job_.total_steps)) {
    emit({.type = JobEventType::kDegraded,
          .duration = now - outage->since,
          .gpus_down = replica_gpus(),
          .node = std::string(outage->node)});
    outage.reset();
  }
  if (attempt_.unsettled_until && now > *attempt_.unsettled_until) {
    attempt_.unsettled_until.reset();
  }
}

void Trainer::report_checkpoint() {
  const Duration blocked = world_.now - attempt_.phase_began;
  job_.saved_step = attempt_.step;
  job_.account.checkpointed(blocked);
  attempt_.next_checkpoint = world_.now + job_.workload->checkpoint_interval;
  emit({.type = JobEventType::kCheckpoint, .step = attempt_.step, .duration = blocked});
}

void Trainer::report_evaluation() {
  const Duration blocked = world_.now - attempt_.phase_began;
  job_.account.paused(blocked);
  attempt_.next_evaluation = world_.now + job_.workload->evaluation_interval;
  emit({.type = JobEventType::kPaused, .duration = blocked, .reason = "evaluation"});
}

double Trainer::replica_gpus() const {
  return static_cast<double>(job_.gpus) / *job_.workload->descriptors.dp;
}

ClusterTruth& Trainer::truth() const {
  return world_.site.clusters[world_.site.pools[job_.pool].cluster].truth;
}

void Trainer::count_interruption(std::string_view cause, bool infrastructure) const {
  ++truth().interruptions;
  ++truth().interruptions_by_cause[std::string(cause)];
  truth().infrastructure_interruptions += infrastructure ? 1 : 0;
}

}  // namespace fleetpulse::simulator
