#pragma once

// What retention keeps of GPU samples.

#include <span>

#include "models/activity/join.h"

namespace fleetpulse::activity {

/// The middle hour with one point in a slot, and each reading evened out over each phase: a time in
/// which a GPU had one holder, was either busy or idle, and drew about the same power. That packs
/// into far fewer bits. Each phase's time, utilisation and energy add up exactly as before.
NodeHour thinned(const Neighbourhood& samples, std::span<const Hold> holds);

/// `added`, less the readings of slots that `kept` has. A sample that is sent again would otherwise
/// be merged with the mean that already counts it.
NodeHour without_repeats(NodeHour added, const NodeHour& kept);

}  // namespace fleetpulse::activity
