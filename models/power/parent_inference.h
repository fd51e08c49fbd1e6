#pragma once

// Infers that a meter is the parent of others when its load is the sum of theirs.

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "events/event.h"
#include "models/power/hierarchy.h"

namespace fleetpulse::power {

/// The search takes time in the square of the meters, so a cluster with more must name parents.
inline constexpr std::size_t kMaxMetersCompared = 500;

struct Meter {
  std::string board;
  std::vector<PowerReading> readings;  ///< In time order.
};

/// Compares the meters in each `period`, a minute or an hour, and adds the parents that it finds.
///
/// A parent has two children or more, and reads their sum, give or take meters' errors and losses.
/// Loads that are flat, or that follow one job, can add up by chance. So the parent must also
/// follow what each child does on its own, or the sum be exact, or the names agree with it.
void infer_parents(std::span<const Meter> meters, Duration period, Hierarchy& hierarchy);

}  // namespace fleetpulse::power
