#include "answers/activity/metrics.h"

#include <algorithm>

#include "answers/activity/gpus_now.h"
#include "answers/activity/usage.h"
#include "answers/goodput/ledgers.h"
#include "answers/metrics/subjects.h"
#include "models/goodput/running_attempt.h"

namespace fleetpulse::metrics {
namespace {

using activity::Spare;
using activity::Sum;
using activity::Usage;

constexpr Metric kSampledGpus{"gpus_sampled", "GPUs by what their latest sample shows."};
constexpr Metric kActivitySeconds{"activity_gpu_seconds",
                                  "Sampled GPU time in the window, by what the GPUs were doing."};
constexpr Metric kMeanUtil{"gpu_util_ratio", "Mean utilisation of the GPUs that jobs held."};
constexpr Metric kActivityCoverage{"activity_coverage_ratio",
                                   "Share of allocated GPU time that was sampled."};
constexpr Metric kEnergy{"gpu_energy_joules", "What GPUs drew in the window, by what it went to."};
constexpr Metric kIdleJobs{"idle_jobs", "Running jobs whose samples show that they squat."};
constexpr Metric kIdleJobGpus{"idle_job_gpus", "GPUs that those jobs hold."};

struct WindowUsage {
  /// By hardware and class, as WindowFigures has its totals.
  std::map<std::pair<std::string, std::string>, Usage> of_jobs;
  answers::SpareUsage spare;
};
using WindowUsages = std::array<WindowUsage, answers::kWindows.size()>;

WindowUsages usage_in_windows(const state::Snapshot& snapshot, const std::string& cluster) {
  WindowUsages windows;
  const auto for_each_window_with = [&](Time time, const auto& add) {
    for (std::size_t index = 0; index < windows.size(); ++index) {
      if (range_of(answers::kWindows[index], snapshot.now).contains(time)) {
        add(windows[index]);
      }
    }
  };
  const std::array longest{range_of(answers::kWindows.back(), snapshot.now)};
  answers::visit_usage(snapshot, cluster, longest, [&](const answers::UsageEntry& entry) {
    const Descriptors& job = entry.account.attempt.descriptors;
    const std::pair key{snapshot.site->hardware.canonical(job.hardware), job.job_class};
    for_each_window_with(entry.start,
                         [&](WindowUsage& window) { window.of_jobs[key] += entry.usage; });
  });
  answers::visit_spare_usage(
      snapshot, cluster, longest,
      [&](Time start, Spare kind, std::string_view, const Usage& usage) {
        for_each_window_with(start, [&](WindowUsage& window) { window.spare[kind] += usage; });
      });
  return windows;
}

struct Present {
  answers::GpusNow gpus;
  std::int64_t idle_jobs = 0;
  double idle_job_gpus = 0;
};

Present present_of(const state::Snapshot& snapshot, const std::string& cluster) {
  Present present;
  present.gpus.add_cluster(snapshot, cluster);
  for (const auto& running : snapshot.clusters.at(cluster).running) {
    const goodput::Attempt& attempt = running->account->attempt;
    const std::optional found =
        answers::diagnose(snapshot, cluster, running->job, attempt, snapshot.now);
    if (found && found->idle_since && !running->is_silent(snapshot.now, snapshot.site->rules)) {
      ++present.idle_jobs;
      present.idle_job_gpus += attempt.sizes.back().gpus;
    }
  }
  return present;
}

void add_window_usage(const Labels& labels, const WindowUsage& window, goodput::GpuTime allocated,
                      Families& families) {
  Usage held;
  for (const auto& [key, usage] : window.of_jobs) {
    held += usage;
  }
  families.add(kMeanUtil, labels, held.mean_util());
  families.add(kActivityCoverage, labels, held.coverage(Sum::kSampledS, allocated));

  activity::Sums all = held.sums;
  for (const Usage& spare : window.spare.values) {
    all.add(spare.sums);
  }
  const auto add_seconds = [&](std::string_view state, std::int64_t seconds) {
    if (all[Sum::kSampledS] > 0) {
      families.add(kActivitySeconds, labels.with("state", state), seconds);
    }
  };
  const auto add_joules = [&](std::string_view use, double joules) {
    if (all[Sum::kMeteredS] > 0) {
      families.add(kEnergy, labels.with("use", use), joules);
    }
  };
  add_seconds("working", held.sums.busy_s() - held.hung_s);
  add_seconds("hung", held.hung_s);
  add_seconds("idle", held.sums[Sum::kIdleS]);
  add_joules("work", static_cast<double>(held.sums[Sum::kJoules]) - held.lost_joules -
                         held.stalled_joules - held.idle_joules);
  add_joules("lost", held.lost_joules);
  add_joules("stalled", held.stalled_joules);
  add_joules("idle", held.idle_joules);
  for (const Spare kind : all_values<Spare>()) {
    add_seconds(name_of(kind), window.spare[kind].sums[Sum::kSampledS]);
    add_joules(name_of(kind), static_cast<double>(window.spare[kind].sums[Sum::kJoules]));
  }
}

}  // namespace

void correct_estimates(const state::Snapshot& snapshot, const std::string& cluster,
                       answers::ClusterFigures& figures) {
  const auto windows = answers::has_samples(snapshot, cluster)
                           ? remembered({snapshot, cluster, figures}, "usage", usage_in_windows)
                           : nullptr;
  for (std::size_t index = 0; windows && index < windows->size(); ++index) {
    for (auto& [key, totals] : figures.windows[index].totals) {
      const auto& of_jobs = (*windows)[index].of_jobs;
      if (const auto usage = of_jobs.find(key); usage != of_jobs.end()) {
        usage->second.correct_estimate(totals);
      }
    }
  }
}

void add_activity(const Cluster& cluster, Families& families) {
  if (!answers::has_samples(cluster.snapshot, cluster.name)) {
    return;
  }
  const auto windows = remembered(cluster, "usage", usage_in_windows);
  for (std::size_t index = 0; windows && index < windows->size(); ++index) {
    goodput::GpuTime allocated = 0;
    for (const auto& [key, totals] : cluster.figures.windows[index].totals) {
      allocated += totals.allocated;
    }
    add_window_usage(cluster.labels.with("window", answers::kWindows[index].name),
                     (*windows)[index], allocated, families);
  }
  const auto present = remembered(cluster, "sampled GPUs", present_of);
  if (!present || !present->gpus.has_any()) {
    return;
  }
  const answers::GpusNow& gpus = present->gpus;
  families.add(kSampledGpus, cluster.labels.with("state", "busy"), gpus.busy);
  families.add(kSampledGpus, cluster.labels.with("state", "idle"), gpus.idle);
  families.add(kSampledGpus, cluster.labels.with("state", "unheld"), gpus.unheld);
  families.add(kSampledGpus, cluster.labels.with("state", "unattributed"), gpus.unattributed);
  families.add(kIdleJobs, cluster.labels, present->idle_jobs);
  families.add(kIdleJobGpus, cluster.labels, present->idle_job_gpus);
}

}  // namespace fleetpulse::metrics
