#include "models/share/outcome.h"

#include <algorithm>

namespace fleetpulse::share {
namespace {

constexpr Duration kShortestRuntime = std::chrono::seconds{10};

/// `attempts` are in order of when they began to wait.
Duration longest_wait_at_front(std::span<const ReplayedAttempt> attempts,
                               std::span<const TraceJob> trace, const BudgetTree& tree) {
  Duration longest{0};
  std::vector<Time> last_older_start(tree.size(), kDistantPast);
  for (const ReplayedAttempt& attempt : attempts) {
    Time& older_start =
        last_older_start[tree.place(trace[attempt.job].descriptors.team, attempt.ran.from)];
    longest = std::max(longest, attempt.ran.from - std::max(older_start, attempt.waited_since));
    older_start = std::max(older_start, attempt.ran.from);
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
  outcome.by_team.add_balances(tree, replay.totals);

  std::vector<ReplayedAttempt> attempts = replay.attempts;
  std::ranges::stable_sort(attempts, {}, [](const ReplayedAttempt& attempt) {
    return std::pair{attempt.waited_since, attempt.job};
  });
  for (const ReplayedAttempt& attempt : attempts) {
    const TraceJob& job = trace[attempt.job];
    if (attempt.waited_since == job.submitted) {
      outcome.by_team.add_attempt(tree, tree.place(job.descriptors.team, attempt.ran.from),
                                  job.descriptors,
                                  {.wait_s = to_seconds(attempt.ran.from - job.submitted)});
    }
    if (attempt.was_preempted) {
      ++outcome.preemptions;
      const bool was_early =
          attempt.ran.to - attempt.ran.from < min_runtime_of(job.descriptors, settings);
      outcome.preemptions_within_min_runtime += was_early ? 1 : 0;
    } else {
      outcome.slowdowns.push_back(
          std::max(1., to_seconds(attempt.ran.to - job.submitted) /
                           to_seconds(std::max(job.runtime, kShortestRuntime))));
      outcome.finished = std::max(outcome.finished, attempt.ran.to);
    }
  }
  outcome.unfinished_jobs = outcome.jobs - std::ssize(outcome.slowdowns);
  outcome.longest_wait_at_front = longest_wait_at_front(attempts, trace, tree);
  return outcome;
}

}  // namespace fleetpulse::share
