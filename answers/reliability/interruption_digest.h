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
  std::map<reliability::Cause, reliability::CauseCost> summed;
};

/// One digest for each day that has interruptions, in time order. `selection.limit` is how many
/// incidents will be listed.
std::vector<std::shared_ptr<const InterruptionDigest>> digest_interruptions(
    const state::Snapshot& snapshot, const std::string& cluster, const Selection& selection,
    const IncidentFilter& filter);

/// The symptom has no rack yet, and points into `stop`.
inline reliability::Symptom symptom_of(const JobInterruption& stop) {
  return {stop.onset(), stop.interruption.cause, stop.job, stop.node()};
}

/// An incident's rank in a list, where the greatest comes first.
inline std::pair<double, Time> rank_of(const reliability::Waste& waste, Time time,
                                       IncidentOrder order) {
  return {order == IncidentOrder::kCost ? waste.gpu_hours() : 0, time};
}

}  // namespace fleetpulse::answers
