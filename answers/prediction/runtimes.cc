#include "answers/prediction/runtimes.h"

#include <algorithm>
#include <iterator>
#include <ranges>
#include <string>

#include "state/tables/inference_samples.h"
#include "state/tables/job_timeline.h"
#include "state/tables/schema.h"

namespace fleetpulse::answers {
namespace {

struct AttemptId {
  Time end;
  std::string_view cluster;
  std::string job;
  state::AttemptIndex index;

  auto operator<=>(const AttemptId&) const = default;
};

/// Scans only run forward, so this looks twice as far back each time until it has enough attempts.
std::vector<AttemptId> newest_ids(const state::Snapshot& snapshot, std::size_t max_rows) {
  Time first = kDistantFuture;
  Time last = kDistantPast;
  for (const auto& [name, cluster] : snapshot.clusters) {
    first = std::min(first, cluster.info.first_time);
    last = std::max(last, cluster.info.last_event[Feed::kJobs].value_or(kDistantPast));
  }
  std::vector<AttemptId> ids;
  TimeRange range{last, kDistantFuture + Duration{1}};
  for (Duration step = kHour; last > kDistantPast && range.to > first && ids.size() < max_rows;
       step *= 2) {
    for (const auto& cluster : snapshot.clusters) {
      state::kAttemptsByEnd.scan(snapshot.store, state::kAttemptsByEnd.during(cluster.first, range),
                                 [&](Time end, state::Name job, state::AttemptIndex index, Time) {
                                   ids.push_back({end, cluster.first, std::string{job}, index});
                                 });
    }
    range = {range.from - step, range.from};
  }
  std::ranges::sort(ids);
  ids.erase(ids.begin(), ids.end() - static_cast<std::ptrdiff_t>(std::min(ids.size(), max_rows)));
  return ids;
}

runtime::Attempt attempt_of(const AttemptId& id, goodput::Attempt stored,
                            const HardwareCatalog& catalog) {
  stored.descriptors.hardware = catalog.canonical(stored.descriptors.hardware);
  return {.cluster = std::string{id.cluster},
          .job = id.job,
          .descriptors = std::move(stored.descriptors),
          .submitted = stored.waiting_since.value_or(stored.start),
          .started = stored.start,
          .ended = stored.end ? std::optional{stored.end_time()} : std::nullopt,
          .state = stored.end ? stored.end->state : EndState::kUnknown,
          .is_first = stored.opens_timeline,
          .is_wait_known = stored.waiting_since.has_value()};
}

/// Of the attempt's last stretch, or of the end of a long one. Empty if the job has run again
/// since.
std::vector<runtime::Milestone> last_milestones(const state::View& view, const AttemptId& id,
                                                const goodput::Stretch& stretch) {
  constexpr std::size_t kMostMilestones = 2000;
  const Time from = stretch.last_recount.value_or(stretch.from);
  std::vector<runtime::Milestone> marks;
  runtime::Milestone first;
  state::walk_slices_back(view, {id.cluster, id.job}, [&](const goodput::Slice& slice) {
    if (slice.from < from || slice.to > id.end) {
      return false;
    }
    // A checkpoint splits the interval between two marks into slices with the same steps.
    if (slice.part == goodput::Part::kTraining) {
      if (marks.empty() || slice.to_step < marks.back().step) {
        marks.push_back({to_seconds(slice.to - from), slice.to_step});
      }
      first = {to_seconds(slice.from - from), slice.from_step};
    }
    return marks.size() < kMostMilestones;
  });
  if (!marks.empty()) {
    marks.push_back(first);
  }
  std::ranges::reverse(marks);
  return marks;
}

}  // namespace

runtime::PaceErrors pace_errors(const state::Snapshot& snapshot) {
  constexpr std::size_t kMostEndedRead = 2000;
  constexpr std::size_t kMostTrainings = 300;
  std::size_t running = 0;
  for (const auto& [name, cluster] : snapshot.clusters) {
    running += cluster.running.size();
  }
  const std::vector ids = newest_ids(snapshot, running + kMostEndedRead);
  std::vector<std::vector<runtime::Milestone>> trainings;
  for (const AttemptId& id : ids | std::views::reverse) {
    if (id.end == kDistantFuture || trainings.size() == kMostTrainings) {
      continue;
    }
    if (const auto account = state::kAccounts.get(snapshot.store, id.cluster, id.job, id.index);
        account && account->attempt.has_marks()) {
      std::vector marks = last_milestones(snapshot.store, id, account->attempt.stretches.back());
      if (marks.size() > 2) {
        trainings.push_back(std::move(marks));
      }
    }
  }
  return runtime::PaceErrors{trainings};
}

std::vector<runtime::Attempt> newest_attempts(const state::Snapshot& snapshot,
                                              std::size_t max_rows) {
  std::vector<runtime::Attempt> attempts;
  for (const AttemptId& id : newest_ids(snapshot, max_rows)) {
    if (auto account = state::kAccounts.get(snapshot.store, id.cluster, id.job, id.index)) {
      attempts.push_back(attempt_of(id, std::move(account->attempt), snapshot.site->hardware));
    }
  }
  return attempts;
}

std::vector<InferenceSample> newest_inference_samples(const state::Snapshot& snapshot,
                                                      std::size_t max_rows) {
  std::vector<InferenceSample> samples;
  for (const auto& [cluster, unused] : snapshot.clusters) {
    const auto others = std::ssize(samples);
    std::ranges::move(state::load_inference_samples(snapshot.store, cluster),
                      std::back_inserter(samples));
    std::ranges::inplace_merge(samples, samples.begin() + others, {}, &InferenceSample::time);
    samples.erase(samples.begin(),
                  samples.end() - static_cast<std::ptrdiff_t>(std::min(samples.size(), max_rows)));
  }
  return samples;
}

bool has_inference_samples_after(const state::Snapshot& snapshot, Time time) {
  return std::ranges::any_of(snapshot.clusters, [&](const auto& cluster) {
    return cluster.second.info.last_event[Feed::kInference] > time;
  });
}

}  // namespace fleetpulse::answers
