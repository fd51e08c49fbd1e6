#include "models/share/outcome.h"

#include <algorithm>

namespace fleetpulse::share {
namespace {

constexpr Duration kShortestRuntime = std::chrono::seconds{10};

/// `stints` are in order of when they began to wait.
Duration longest_wait_at_front(std::span<const Stint> stints, std::span<const TraceJob> trace,
                               const BudgetTree& tree) {
  Duration longest{0};
  std::vector<Time> older_ones_gone(tree.size(), kDistantPast);
  for (const Stint& stint : stints) {
    Time& gone = older_ones_gone[tree.place(trace[stint.job].descriptors.team, stint.ran.from)];
    longest = std::max(longest, stint.ran.from - std::max(gone, stint.waited_since));
    gone = std::max(gone, stint.ran.from);
  }
  return longest;
}

}  // namespace

Outcome outcome_of(const Replay& replay, std::span<const TraceJob> trace, const BudgetTree& tree,
                   const ShareSettings& settings) {
  Outcome outcome{.measured = replay.measured,
                  .finished = replay.measured.to,
                  .jobs = std::ssize(trace),
                  .capacity_gpu_hours = replay.capacity_gpu_hours,
                  .demand_gpu_hours = gpu_hours_of(trace),
                  .lost_gpu_hours = replay.lost_gpu_hours};
  outcome.statement.add_balances(tree, replay.totals);

  std::vector<Stint> stints = replay.stints;
  std::ranges::stable_sort(
      stints, {}, [](const Stint& stint) { return std::pair{stint.waited_since, stint.job}; });
  for (const Stint& stint : stints) {
    const TraceJob& job = trace[stint.job];
    if (stint.waited_since == job.submitted) {
      outcome.statement.add_attempt(tree, tree.place(job.descriptors.team, stint.ran.from),
                                    job.descriptors,
                                    {.wait_s = to_seconds(stint.ran.from - job.submitted)});
    }
    if (stint.was_preempted) {
      ++outcome.preemptions;
      const bool was_early =
          stint.ran.to - stint.ran.from < min_runtime_of(job.descriptors, settings);
      outcome.preemptions_within_min_runtime += was_early ? 1 : 0;
    } else {
      outcome.slowdowns.push_back(
          std::max(1., to_seconds(stint.ran.to - job.submitted) /
                           to_seconds(std::max(job.runtime, kShortestRuntime))));
      outcome.finished = std::max(outcome.finished, stint.ran.to);
    }
  }
  outcome.unfinished_jobs = outcome.jobs - std::ssize(outcome.slowdowns);
  outcome.longest_wait_at_front = longest_wait_at_front(stints, trace, tree);
  return outcome;
}

}  // namespace fleetpulse::share
