#include "answers/reliability/stragglers.h"

#include <algorithm>
#include <iterator>
#include <map>
#include <ranges>
#include <tuple>

#include "answers/activity/gpus_now.h"
#include "answers/share/cluster_history.h"
#include "base/statistics.h"
#include "models/cost/prices.h"
#include "models/goodput/running_attempt.h"
#include "state/tables/schema.h"

namespace fleetpulse::answers {
namespace {

using goodput::RunningAttempt;
using goodput::Slice;
using state::Name;

constexpr std::size_t kLeastIntervalsForPace = 5;
constexpr std::size_t kSamplesRead = 20'000;
/// Only this many jobs of a cluster, the largest, have their earlier pace looked up.
constexpr std::size_t kMaxLookUps = 1000;

reliability::WorkloadRates load_workload_rates(const state::Snapshot& snapshot, Name cluster) {
  reliability::WorkloadRates rates{snapshot.site->hardware};
  std::size_t read = 0;
  state::kSamples.scan(snapshot.store, state::kSamples.under(cluster),
                       [&](auto, Name job, state::AttemptIndex, const throughput::Sample& each) {
                         rates.add(job, each.descriptors, each.throughput);
                         return ++read < kSamplesRead;
                       });
  return rates;
}

/// The attempt's last resume, recount of steps or resize, each of which may change what a step is.
Time steady_since(const goodput::Attempt& attempt) {
  const goodput::Stretch& stretch = attempt.stretches.back();
  return std::max(
      {stretch.from, stretch.last_recount.value_or(stretch.from), attempt.sizes.back().from});
}

/// Seconds per step since the last resume, stops included. Absent after a later recount or resize.
std::optional<double> mean_pace(const RunningAttempt& running) {
  const goodput::Stretch& stretch = running.account->attempt.stretches.back();
  const auto steps = static_cast<double>(running.last_step - stretch.first_step);
  if (steps <= 0 || steady_since(running.account->attempt) != stretch.from) {
    return std::nullopt;
  }
  return to_seconds(running.slicer.last_mark() - stretch.from) / steps;
}

/// The median seconds per step of the last few training intervals within `range`.
std::optional<double> pace_within(const state::View& view, Name cluster, Name job,
                                  TimeRange range) {
  // By first and last step, since one interval between reports may be stored as several slices.
  std::map<std::pair<std::int64_t, std::int64_t>, double> paces;
  const auto take = [&](const Slice& slice) {
    if (slice.from < range.from || paces.size() > reliability::kValuesForUsualSpeed) {
      return false;
    }
    if (slice.to <= range.to && slice.to_step > slice.from_step) {
      paces[{slice.from_step, slice.to_step}] +=
          to_seconds(slice.to - slice.from) / static_cast<double>(slice.to_step - slice.from_step);
    }
    return true;
  };
  // A slice is stored in the chunk of the event that ends it, so start the scan an hour later.
  state::kSlices.scan(view,
                      state::kSlices.starting_at(state::ChunkId{range.to + kHour}, cluster, job),
                      [&](Name, state::ChunkId, const std::vector<Slice>& slices) {
                        return std::ranges::all_of(slices | std::views::reverse, take);
                      });
  const auto values = paces | std::views::values;
  return percentile({values.begin(), values.end()}, 0.5, kLeastIntervalsForPace);
}

/// How many times larger the job's batch is now than it was at `time`, and 1 at least.
double batch_growth_since(const state::Snapshot& snapshot, const std::string& cluster,
                          const RunningAttempt& running, Time time) {
  const std::optional<double> latest = running.account->attempt.descriptors.batch_size;
  std::optional<double> earlier;
  if (latest) {
    read_back_from(snapshot, cluster, running.job, time, [&](const JobEvent& event) {
      if (event.time <= time && event.descriptors) {
        earlier = event.descriptors->batch_size;
      }
      return !earlier;
    });
  }
  return earlier > 0. ? std::max(*latest / *earlier, 1.) : 1;
}

/// The fastest of the job's paces at three earlier points.
std::optional<double> earlier_pace(const state::Snapshot& snapshot, const std::string& cluster,
                                   const RunningAttempt& running) {
  const Time since = steady_since(running.account->attempt);
  const Duration length = running.slicer.last_mark() - since;
  std::optional<double> best;
  for (const Duration into : {length / 8, length / 2, length - length / 8}) {
    if (auto pace = pace_within(snapshot.store, cluster, running.job, {since, since + into})) {
      // The search for an earlier batch size can be long, so it is made only where it matters.
      if (*pace < reliability::kSlowBelow * *running.slicer.pace()) {
        *pace *= batch_growth_since(snapshot, cluster, running, since + into);
      }
      best = std::min(*pace, best.value_or(*pace));
    }
  }
  return best;
}

Straggler straggler_of(const std::string& cluster, const RunningAttempt& running,
                       const state::Snapshot& snapshot, Trouble trouble,
                       reliability::Slowdown slowdown) {
  Straggler job{.cluster = cluster,
                .job = running.job,
                .labels = running.account->labels(),
                .gpus = running.account->attempt.sizes.back().gpus,
                .trouble = trouble,
                .basis = slowdown.basis,
                .speed_ratio = slowdown.speed_ratio,
                .last_progress = running.slicer.last_mark()};
  job.labels.hardware = snapshot.site->hardware.canonical(job.labels.hardware);
  if (const std::optional price =
          cost::price_at(*snapshot.site, cluster, job.labels.hardware, snapshot.now)) {
    job.money_per_hour = job.burning_gpus() * *price;
  }
  return job;
}

bool is_judged(const RunningAttempt& running, const state::Snapshot& snapshot) {
  return running.account->attempt.sizes.back().gpus > 0 &&
         !running.is_silent(snapshot.now, snapshot.site->rules);
}

/// Absent, with no samples read, while the attempt's steps show that it works.
std::optional<activity::Diagnosis> diagnose_unless_stepping(const state::Snapshot& snapshot,
                                                            const std::string& cluster,
                                                            const RunningAttempt& running) {
  const bool is_stepping = running.slicer.has_pace() && snapshot.now - running.slicer.last_mark() <=
                                                            snapshot.site->rules.long_tail;
  return is_stepping
             ? std::nullopt
             : diagnose(snapshot, cluster, running.job, running.account->attempt, snapshot.now);
}

std::optional<Hang> hang_by(const std::optional<activity::Diagnosis>& sampled,
                            const state::Snapshot& snapshot, const std::string& cluster,
                            const RunningAttempt& running) {
  const Time last_mark = running.slicer.last_mark();
  if (const std::optional length =
          running.slicer.has_pace() ? running.hung_for(snapshot.now, snapshot.site->rules,
                                                       snapshot.clusters.at(cluster).info.silence)
                                    : std::nullopt) {
    return Hang{last_mark, *length};
  }
  if (!sampled || !sampled->hung_since) {
    return std::nullopt;
  }
  // A step that was reported after the GPUs began to wait shows that they were not stuck.
  const Time since = *sampled->hung_since;
  return last_mark <= since + kMinute
             ? std::optional{Hang{since, snapshot.now - since, reliability::RateBasis::kActivity}}
             : std::nullopt;
}

Straggler hung_straggler(const std::string& cluster, const RunningAttempt& running,
                         const state::Snapshot& snapshot, const Hang& hang) {
  Straggler job = straggler_of(cluster, running, snapshot, Trouble::kHung, {.basis = hang.basis});
  job.last_progress = hang.since;
  job.burned_gpu_hours = job.gpus * to_hours(hang.length);
  job.suspect_gpu =
      suspect_gpu(snapshot, cluster, running.job, running.account->attempt, hang.since);
  return job;
}

}  // namespace

std::optional<Hang> hang_of(const state::Snapshot& snapshot, const std::string& cluster,
                            const RunningAttempt& running) {
  return is_judged(running, snapshot)
             ? hang_by(diagnose_unless_stepping(snapshot, cluster, running), snapshot, cluster,
                       running)
             : std::nullopt;
}

std::vector<Straggler> stragglers_among(const state::Snapshot& snapshot, const std::string& cluster,
                                        std::span<const RunningAttempt* const> attempts) {
  std::vector<Straggler> found;
  const reliability::WorkloadRates rates = load_workload_rates(snapshot, cluster);
  const auto add_if_slow = [&](const RunningAttempt& running, std::optional<double> usual_pace) {
    const std::optional in_workload =
        rates.speed_ratio(running.job, running.account->attempt.descriptors, running.throughput);
    if (const std::optional slowdown =
            reliability::slowdown_of(*running.slicer.pace(), usual_pace, in_workload)) {
      found.push_back(straggler_of(cluster, running, snapshot, Trouble::kSlow, *slowdown));
    }
  };
  std::vector<const RunningAttempt*> suspects;
  for (const RunningAttempt* running : attempts) {
    if (!is_judged(*running, snapshot)) {
      continue;
    }
    const std::optional sampled = diagnose_unless_stepping(snapshot, cluster, *running);
    if (const std::optional hang = hang_by(sampled, snapshot, cluster, *running)) {
      found.push_back(hung_straggler(cluster, *running, snapshot, *hang));
    } else if (!running->slicer.has_pace()) {
      if (sampled && sampled->speed_ratio) {
        found.push_back(straggler_of(cluster, *running, snapshot, Trouble::kSlow,
                                     {*sampled->speed_ratio, reliability::RateBasis::kActivity}));
        found.back().last_progress = sampled->last_sampled;
      }
    } else if (reliability::may_have_slowed(*running->slicer.pace(), mean_pace(*running))) {
      suspects.push_back(running);
    } else {
      add_if_slow(*running, std::nullopt);
    }
  }
  std::ranges::sort(suspects, std::greater{}, [](const RunningAttempt* running) {
    return std::tie(running->account->attempt.sizes.back().gpus, running->job);
  });
  for (std::size_t index = 0; index < suspects.size(); ++index) {
    const RunningAttempt& running = *suspects[index];
    add_if_slow(running, index < kMaxLookUps ? earlier_pace(snapshot, cluster, running)
                                             : mean_pace(running));
  }
  return found;
}

Stragglers find_stragglers(const state::Snapshot& snapshot, const Selection& selection) {
  Stragglers found;
  for (const std::string& cluster : clusters_of(snapshot, selection)) {
    std::vector<const RunningAttempt*> attempts;
    for (const auto& running : snapshot.clusters.at(cluster).running) {
      attempts.push_back(running.get());
    }
    std::ranges::move(stragglers_among(snapshot, cluster, attempts),
                      std::back_inserter(found.jobs));
  }
  // Running jobs come in no fixed order, and the order of a sum of doubles affects its result.
  std::ranges::sort(found.jobs, {},
                    [](const Straggler& each) { return std::tie(each.cluster, each.job); });
  for (const Straggler& job : found.jobs) {
    TroubleTotals& totals = found.totals[job.trouble];
    ++totals.jobs;
    totals.gpus += job.gpus;
    totals.largest_gpus = std::max(totals.largest_gpus, job.gpus);
    totals.burning_gpus += job.burning_gpus();
    totals.burned_gpu_hours += job.burned_gpu_hours.value_or(0);
  }
  keep_greatest(found.jobs, selection.limit, &Straggler::burning_gpus);
  return found;
}

}  // namespace fleetpulse::answers
