#include "daemon/query/sealed.h"

#include "state/schema.h"

namespace fleetpulse::query {

std::int64_t sealed_jobs(const pipeline::Snapshot& snapshot) {
  std::int64_t jobs = 0;
  for (const auto& [name, cluster] : snapshot.clusters) {
    state::kJobSeals.scan_keys(snapshot.store, state::kJobSeals.under(name), [&](state::Name) {
      ++jobs;
      return true;
    });
  }
  return jobs;
}

}  // namespace fleetpulse::query
