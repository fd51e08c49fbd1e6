#pragma once

#include <map>
#include <memory>
#include <utility>
#include <vector>

#include "answers/reliability/incidents.h"

namespace fleetpulse::answers {

/// Up to a day of a cluster's interruptions, reduced to what a list of incidents needs. Most are
/// incidents by themselves, and too small to be listed: those are only summed.
struct InterruptionDigest {
  std::vector<StoppedJob> kept;  ///< In time order.
  std::map<reliability::Cause, CauseCost> summed;
};

/// In time order. `selection.limit` is how many incidents will be listed.
std::vector<std::shared_ptr<const InterruptionDigest>> digest_interruptions(
    const state::Snapshot& snapshot, const std::string& cluster, const Selection& selection,
    const IncidentFilter& filter);

/// Without its rack. It points into `stop`.
reliability::Symptom symptom_of(const JobInterruption& stop);

/// The greatest is listed first.
inline std::pair<double, Time> rank_of(const Waste& waste, Time time, IncidentOrder order) {
  return {order == IncidentOrder::kCost ? waste.gpu_hours() : 0, time};
}

}  // namespace fleetpulse::answers
