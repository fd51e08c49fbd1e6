#include "answers/goodput/feeds.h"

#include "state/tables/schema.h"

namespace fleetpulse::answers {

std::vector<FeedOutage> feed_outages(const state::Snapshot& snapshot, const std::string& cluster,
                                     TimeRange range) {
  std::vector<FeedOutage> outages;
  state::kFeedOutages.scan(snapshot.store,
                           state::kFeedOutages.starting_at(range.from + Duration{1}, cluster),
                           [&](Time to, Time from) {
                             if (from < range.to) {
                               outages.push_back({cluster, {from, to}});
                             }
                             return from < range.to;
                           });
  const std::optional open =
      goodput::open_outage(snapshot.clusters.at(cluster).info.silence, snapshot.now);
  if (open && open->from < range.to && range.from <= snapshot.now) {
    outages.push_back({cluster, *open});
  }
  return outages;
}

}  // namespace fleetpulse::answers
