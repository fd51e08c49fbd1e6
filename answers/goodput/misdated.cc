#include "answers/goodput/misdated.h"

#include <algorithm>

#include "state/tables/expiry.h"
#include "state/tables/schema.h"

namespace fleetpulse::answers {

std::set<std::string> misdated_jobs(const state::Snapshot& snapshot, const Selection& selection,
                                    const std::optional<std::string>& only_job) {
  std::set<std::string> jobs;
  for (const std::string& cluster : clusters_of(snapshot, selection)) {
    state::kMisdatedAttempts.scan(
        snapshot.store, state::kMisdatedAttempts.starting_at(selection.range.from, cluster),
        [&](Time, state::Name job, state::AttemptIndex, Time start) {
          if (start < selection.range.to && (!only_job || *only_job == job)) {
            jobs.insert((cluster + '/').append(job));
          }
        });
  }
  return jobs;
}

Time start_of_history(const state::Snapshot& snapshot, const std::string& cluster) {
  const auto first_key_of = [&](const auto& table) {
    std::optional<Time> first;
    table.scan_keys(snapshot.store, table.under(cluster), [&](Time time, auto...) {
      first = time;
      return false;
    });
    return first;
  };
  const Time first_event = snapshot.clusters.at(cluster).info.first_time;
  if (!first_key_of(state::kMisdatedAttempts) &&
      !state::kKeptMisdated.contains(snapshot.store, cluster)) {
    return first_event;
  }
  const Time first_totals =
      std::min(first_key_of(state::kHourlyTotalsByClass).value_or(kDistantFuture),
               first_key_of(state::kKeptTotals).value_or(kDistantFuture));
  return first_totals == kDistantFuture ? first_event : std::max(first_event, first_totals);
}

}  // namespace fleetpulse::answers
