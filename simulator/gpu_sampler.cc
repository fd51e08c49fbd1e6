#include "simulator/gpu_sampler.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

#include "simulator/world.h"

namespace fleetpulse::simulator {
namespace {

constexpr double kIdlePowerShare = 0.1;
constexpr double kSpinningPowerShare = 0.2;
constexpr Duration kLoading = 3 * kMinute;

struct HabitOdds {
  Habit habit;
  double weight;
};

/// Of jobs that report no steps.
constexpr auto kHabits = std::to_array<HabitOdds>({{Habit::kSound, 70},
                                                   {Habit::kIdle, 6},
                                                   {Habit::kHalfUsed, 8},
                                                   {Habit::kHangs, 6},
                                                   {Habit::kSlowSaves, 5},
                                                   {Habit::kLightPhases, 5}});

/// Whether `elapsed` is in the last `length` of a period.
bool ends_period(Duration elapsed, Duration period, Duration length) {
  return period > Duration::zero() && elapsed % (period + length) >= period;
}

Doing doing_unobserved(const Job& job, Time now) {
  const Attempt& attempt = job.attempt;
  const Duration elapsed = now - attempt.started;
  if (attempt.habit == Habit::kIdle || elapsed < kLoading) {
    return Doing::kNothing;
  }
  if (now >= attempt.hangs_at) {
    return Doing::kHanging;
  }
  if (attempt.habit == Habit::kLightPhases && ends_period(elapsed, kHour, attempt.lull)) {
    return Doing::kLightWork;
  }
  const bool is_saving =
      attempt.habit == Habit::kSlowSaves
          ? ends_period(elapsed, kHour, attempt.lull)
          : ends_period(elapsed, job.workload->checkpoint_interval, job.workload->checkpoint_cost);
  return is_saving ? Doing::kSaving : Doing::kTraining;
}

Doing doing_at(const Job& job, Time now) {
  const Attempt& attempt = job.attempt;
  switch (attempt.phase) {
    case Phase::kUnobserved:
      return doing_unobserved(job, now);
    case Phase::kTraining:
      return now - attempt.phase_began < attempt.stall ? Doing::kNothing : Doing::kTraining;
    case Phase::kCheckpointing:
      return Doing::kSaving;
    case Phase::kEvaluating:
      return Doing::kLightWork;
    case Phase::kEnding:
      return attempt.hangs_at <= now ? Doing::kHanging : Doing::kNothing;
    case Phase::kStarting:
    case Phase::kRestarting:
      break;
  }
  return Doing::kNothing;
}

double rounded_to(double value, double units_in_one) {
  return std::round(value * units_in_one) / units_in_one;
}

/// Notes, or lengthens, a time in which one job was seen to do one thing.
void extend(std::vector<Episode>& episodes, const Episode& seen) {
  const auto same = std::ranges::find(episodes.rbegin(), episodes.rend(), seen.job, &Episode::job);
  if (same != episodes.rend() && same->during.to >= seen.during.from) {
    same->during.to = seen.during.to;
  } else {
    episodes.push_back(seen);
  }
}

}  // namespace

GpuSampler::GpuSampler(const Options& options, std::size_t nodes)
    : random_(~options.seed),
      joules_(options.sample_interval > Duration::zero() ? nodes * kGpusPerNode : 0) {}

GpuMask GpuSampler::free_gpus(const Node& node, const Job& job) {
  GpuMask taken = 0;
  for (const Job* other : node.jobs) {
    taken |= other == &job ? 0 : other->attempt.gpus;
  }
  GpuMask given = 0;
  for (std::int64_t left = std::min(job.gpus, kGpusPerNode); left > 0; --left) {
    given |= GpuMask{1} << std::countr_one(taken | given);
  }
  return given;
}

void GpuSampler::choose_habit(Job& job) {
  Attempt& attempt = job.attempt;
  if (job.workload->reports) {
    return;
  }
  attempt.habit = random_.pick_weighted(kHabits).habit;
  attempt.lull = random_.between(3 * kMinute, 20 * kMinute);
  if (attempt.habit == Habit::kHangs) {
    attempt.hangs_at = attempt.started + random_.between(10 * kMinute, kHour);
  }
  if (job.gpus < 2 && attempt.habit == Habit::kHalfUsed) {
    attempt.habit = Habit::kSound;
  }
}

GpuSampler::Draw GpuSampler::draw_of(const Job& job, Doing doing, bool is_first_gpu) {
  const double util = job.workload->gpu_util;
  const double ripple = random_.uniform(0.96, 1.04);
  switch (doing) {
    case Doing::kTraining:
      return {std::min(util * ripple, 1.), 0.5 * util * ripple, (0.55 + 0.3 * util) * ripple};
    case Doing::kLightWork:
      return {0.98, 0.06 * ripple, 0.4 * ripple};
    case Doing::kSaving:
    case Doing::kHanging:
      // The first rank writes, or is the one that is stuck. The others wait for it in a collective.
      if (!is_first_gpu || (job.gpus == 1 && doing == Doing::kHanging)) {
        return {1, 0, kSpinningPowerShare * ripple};
      }
      break;
    case Doing::kNothing:
      break;
  }
  return {0, 0, kIdlePowerShare * ripple};
}

void GpuSampler::sample(World& world) {
  for (std::size_t node = 0; node < world.site.nodes.size(); ++node) {
    for (int gpu = 0; gpu < kGpusPerNode; ++gpu) {
      sample_gpu(world, node, gpu);
    }
  }
}

void GpuSampler::sample_gpu(World& world, std::size_t node, int gpu) {
  const Node& host = world.site.nodes[node];
  if (!host.in_service && host.jobs.empty()) {
    return;
  }
  const GpuMask bit = GpuMask{1} << gpu;
  const auto holder = std::ranges::find_if(
      host.jobs, [&](const Job* job) { return (job->attempt.gpus & bit) != 0; });
  const Hardware& type = hardware()[host.pool];
  const Duration interval = world.options.sample_interval;
  const double hours = to_hours(interval);
  ActivityTruth& truth = world.site.clusters[world.site.cluster_of(host)].truth.activity;

  Draw draw{.power_share = kIdlePowerShare};
  if (holder == host.jobs.end()) {
    truth.unheld_gpu_hours += hours;
  } else {
    const Job& job = **holder;
    const Attempt& attempt = job.attempt;
    const int place = std::popcount(attempt.gpus & (bit - 1));
    const bool is_unused = attempt.habit == Habit::kHalfUsed && place % 2 == 1;
    const bool is_first_gpu = place == 0 && attempt.nodes.front() == node;
    const Doing doing = is_unused ? Doing::kNothing : doing_at(job, world.now);
    draw = draw_of(job, doing, is_first_gpu);
    (draw.util > 0 ? truth.busy_gpu_hours : truth.idle_gpu_hours) += hours;
    truth.energy_kwh += draw.power_share * type.watts * hours / 1000;
    const Episode episode{job.id, {world.now, world.now + interval}, host.name, gpu, job.gpus};
    if (is_first_gpu && doing == Doing::kHanging) {
      extend(truth.hangs, episode);
    } else if (is_first_gpu && attempt.habit == Habit::kIdle) {
      extend(truth.idle_jobs, episode);
    } else if (is_first_gpu && attempt.habit == Habit::kHalfUsed) {
      extend(truth.half_used_jobs, episode);
    }
  }

  const double watts = draw.power_share * type.watts;
  double& joules = joules_[node * kGpusPerNode + static_cast<std::size_t>(gpu)];
  GpuSample sample{.time = world.now,
                   .node = host.name,
                   .gpu = std::to_string(gpu),
                   .util = rounded_to(draw.util, 100),
                   .memory_bytes = draw.util > 0 ? type.memory_gb * 8e8 : 0,
                   .watts = rounded_to(watts, 10),
                   .hardware = std::string{type.name}};
  // Only some sites collect the profiling metrics and the counter.
  if (host.pool % 2 == 0) {
    sample.tensor_active = rounded_to(draw.tensor_active, 1000);
    sample.sm_active =
        rounded_to(draw.util > 0 ? std::max(1.6 * draw.tensor_active, 0.1) : 0, 1000);
    sample.energy_joules = std::round(joules);
  }
  joules += watts * to_seconds(interval);
  world.emit(world.site.cluster_of(host), std::move(sample));
}

}  // namespace fleetpulse::simulator
