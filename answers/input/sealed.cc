#include "answers/input/sealed.h"

#include "state/tables/schema.h"

namespace fleetpulse::answers {

std::int64_t sealed_jobs(const state::Snapshot& snapshot) {
  std::int64_t jobs = 0;
  for (const auto& [name, cluster] : snapshot.clusters) {
    state::kJobSeals.scan_keys(snapshot.store, state::kJobSeals.under(name), [&](state::Name) {
      ++jobs;
      return true;
    });
  }
  return jobs;
}

}  // namespace fleetpulse::answers
