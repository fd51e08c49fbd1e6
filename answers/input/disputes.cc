#include "answers/input/disputes.h"

#include <fmt/format.h>

#include <vector>

#include "state/tables/names.h"

namespace fleetpulse::answers {

std::optional<std::string> note_on_disputes(const state::Snapshot& snapshot) {
  constexpr std::size_t kMostNamed = 3;
  if (!snapshot.clusters.contains(kDefaultCluster)) {
    return std::nullopt;
  }
  std::vector<std::string> disputes;
  state::kDisputes.scan(snapshot.store, state::kDisputes.under(kDefaultCluster),
                        [&](state::Name subject, const std::string& clusters) {
                          disputes.push_back(disputes.size() < kMostNamed
                                                 ? fmt::format("{} ({})", subject, clusters)
                                                 : "and more");
                          return disputes.size() <= kMostNamed;
                        });
  if (disputes.empty()) {
    return std::nullopt;
  }
  return fmt::format(
      "events that name no cluster are left in '{}', since several clusters know {}; give their "
      "source a cluster, as with --cluster",
      kDefaultCluster, fmt::join(disputes, ", "));
}

}  // namespace fleetpulse::answers
