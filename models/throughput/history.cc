#include "models/throughput/history.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace fleetpulse::throughput {
namespace {

using learning::combine;
using learning::key_of;

/// A job has one running rate, and one final rate for each time at which it ended.
Key identity_of(const Run& run) {
  return run.running ? run.job
                     : combine(run.job, static_cast<Key>(run.time.time_since_epoch().count()));
}

/// A trainer's last report may carry a later time than its scheduler's end.
bool supersedes(const Run& final, const Run& running) {
  return !final.running && running.running && final.job == running.job &&
         running.time <= final.time + kMinute;
}

}  // namespace

Run make_run(const Sample& sample, const HardwareCatalog& catalog, bool running) {
  Setup setup = make_setup(sample, catalog);
  const std::optional<double> cap_watts = std::exchange(setup.descriptors.power_limit_watts, {});
  return {.setup = std::make_shared<const Setup>(std::move(setup)),
          .time = sample.time,
          .log_rate = is_usable(sample) ? std::log(sample.throughput) : 0,
          .job = combine(key_of(sample.cluster), key_of(sample.job)),
          .running = running,
          .has_rate = is_usable(sample),
          .out_of_memory = sample.out_of_gpu_memory,
          .cap_watts = cap_watts,
          .gpu_watts = sample.gpu_watts};
}

std::vector<Run> runs_in_unit(std::span<const Run> runs, std::string_view unit) {
  std::vector<Run> matching;
  std::ranges::copy_if(runs, std::back_inserter(matching), [&](const Run& run) {
    return run.has_rate && run.setup->descriptors.unit == unit;
  });
  return matching;
}

bool is_unresolved_oom(std::span<const Run> runs, std::size_t index) {
  const Run& failure = runs[index];
  return failure.out_of_memory &&
         std::ranges::none_of(runs.subspan(index + 1), [&](const Run& later) {
           return !later.out_of_memory && is_as_tight_as(*later.setup, *failure.setup);
         });
}

void History::add(Run run) {
  remove(identity_of(run));
  const Key workload = run.setup->workload;
  Runs& runs = by_workload_[workload];
  bool ends_running = false;
  for (const Run& other : runs) {
    if (supersedes(other, run)) {
      return;
    }
    ends_running = ends_running || supersedes(run, other);
    if (other.setup->key == run.setup->key) {
      // Most runs repeat a setup, and sharing it saves most of the memory.
      run.setup = other.setup;
    }
  }
  prediction::remember_name(run.setup->descriptors.hardware, hardware_);
  workload_by_identity_[identity_of(run)] = workload;
  const auto order = [](const Run& each) { return std::pair{each.time, each.job}; };
  runs.insert(std::ranges::upper_bound(runs, order(run), {}, order), run);
  if (ends_running) {
    remove(run.job);
  }
  trim(workload, run.setup->key);
  if (workload_by_identity_.size() > kMaxRuns || by_workload_.size() > kMaxWorkloads) {
    forget_idle_workloads();
  }
}

std::vector<Run> History::runs_of(Key workload) const {
  const auto found = by_workload_.find(workload);
  return found == by_workload_.end() ? Runs{} : found->second;
}

void History::remove(Key identity) {
  const auto entry = workload_by_identity_.extract(identity);
  if (!entry) {
    return;
  }
  Runs& runs = by_workload_.at(entry.mapped());
  std::erase_if(runs, [&](const Run& run) { return identity_of(run) == identity; });
  if (runs.empty()) {
    by_workload_.erase(entry.mapped());
  }
}

void History::trim(Key workload, Key setup) {
  const Runs& runs = by_workload_.at(workload);
  const auto lacks_rate = [&](const Run& run) { return !run.has_rate && run.setup->key == setup; };
  if (std::ranges::count_if(runs, lacks_rate) > 1) {
    remove(identity_of(*std::ranges::find_if(runs, lacks_rate)));
  }
  if (runs.size() > kMaxRunsPerWorkload) {
    // Out-of-memory runs are kept longer. Schedulers avoid a setup that has failed, so no newer run
    // would show the failure again.
    std::size_t oldest = 0;
    while (oldest < kMaxRunsPerWorkload / 4 && is_unresolved_oom(runs, oldest)) {
      ++oldest;
    }
    remove(identity_of(runs[oldest]));
  }
}

// Forgetting a tenth at once keeps the cost per run constant.
void History::forget_idle_workloads() {
  std::vector<std::pair<Time, Key>> last_runs;
  last_runs.reserve(by_workload_.size());
  for (const auto& [workload, runs] : by_workload_) {
    last_runs.emplace_back(runs.back().time, workload);
  }
  std::ranges::sort(last_runs);
  last_runs.resize(last_runs.size() / 10 + 1);
  for (const auto& [time, workload] : last_runs) {
    const auto entry = by_workload_.extract(workload);
    for (const Run& run : entry.mapped()) {
      workload_by_identity_.erase(identity_of(run));
    }
  }
}

}  // namespace fleetpulse::throughput
