#include "daemon/shard/stray_placer.h"

#include <utility>

#include "answers/selection.h"
#include "models/goodput/sightings.h"
#include "state/fold/strays.h"

namespace fleetpulse::shard {

StrayPlacer::StrayPlacer(std::shared_ptr<const state::Snapshot> shared)
    : shared_(std::move(shared)),
      chooser_(shared_->store, answers::clusters_of(*shared_, {}), shared_->site->rules) {}

std::optional<Event> StrayPlacer::place(const Event& event) {
  if (!state::is_stray(event) || std::holds_alternative<JobList>(event.body) ||
      shared_->clusters.size() == shared_->clusters.count(kDefaultCluster)) {
    return std::nullopt;
  }
  // Nothing moves between shards, so an attempt that began in `default` must end there.
  const auto* const message = std::get_if<JobMessage>(&event.body);
  if (message != nullptr && goodput::is_schedulers(message->event.type) &&
      chooser_.had_job(kDefaultCluster, {&event, 1})) {
    return std::nullopt;
  }
  const std::vector<std::string> clusters = chooser_.choose({&event, 1});
  if (clusters.size() != 1) {
    return std::nullopt;
  }
  Event placed = event;
  placed.cluster = clusters.front();
  return placed;
}

}  // namespace fleetpulse::shard
