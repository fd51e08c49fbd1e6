#pragma once

// Joins one node's samples to those who held its GPUs.
//
// A reading holds from its slot until the GPU's next, if that comes within `kLongestGap`. The last
// before a longer gap holds for as long as the one before it did. All other time is unknown.

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>

#include "models/activity/holds.h"
#include "models/activity/samples.h"
#include "models/activity/sums.h"

namespace fleetpulse::activity {

/// Leaves room for a scrape every five minutes that comes late.
inline constexpr int kLongestGapSlots = 12;
/// A change to one slot can alter those from `kLongestGapSlots` before it to this many after it.
inline constexpr int kReachSlots = 2 * kLongestGapSlots;

/// One node's hour, with the hours on either side. Those are null if they have no samples.
struct Neighbourhood {
  const NodeHour* before = nullptr;  ///< Not read for slots from `kReachSlots` on.
  const NodeHour* hour = nullptr;
  const NodeHour* after = nullptr;  ///< Not read for slots before the last `kLongestGapSlots`.
};

/// What one GPU did, and for whom, during some seconds of one slot.
struct Piece {
  const std::string& gpu;
  std::size_t position;  ///< Of the GPU in its NodeHour.
  const Seat& seat;
  int slot;
  Sums sums;
};

/// Visits the pieces of `slots` in time order.
void join(const Neighbourhood& samples, std::span<const Hold> holds, SlotRange slots,
          const std::function<void(const Piece&)>& visit);

}  // namespace fleetpulse::activity
