#include "daemon/query/misdated.h"

#include "state/schema.h"

namespace fleetpulse::query {

std::set<std::string> misdated_jobs(const pipeline::Snapshot& snapshot, const Selection& selection,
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

}  // namespace fleetpulse::query
