#include "answers/reliability/capacity.h"

#include <algorithm>

#include "answers/reliability/node_records.h"
#include "models/goodput/running_attempt.h"

namespace fleetpulse::answers {

std::vector<reliability::Capacity> capacity_now(const state::Snapshot& snapshot,
                                                const Selection& selection) {
  std::vector<reliability::Capacity> found;
  for (const std::string& cluster : clusters_of(snapshot, selection)) {
    reliability::Allocations allocations;
    for (const auto& running : snapshot.clusters.at(cluster).running) {
      if (snapshot.now <= running->silent_from(snapshot.site->rules)) {
        const goodput::Attempt& attempt = running->account->attempt;
        allocations.add(attempt.sizes.back().gpus, attempt.placements.back().nodes);
      }
    }
    if (std::optional capacity =
            reliability::capacity_of(cluster, load_nodes_since(snapshot, cluster, snapshot.now),
                                     snapshot.site->spec_of(cluster), allocations, snapshot.now)) {
      capacity->domains.resize(std::min(capacity->domains.size(), selection.limit));
      found.push_back(*std::move(capacity));
    }
  }
  return found;
}

}  // namespace fleetpulse::answers
