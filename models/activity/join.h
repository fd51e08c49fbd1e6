#pragma once

// Joins one node's samples to those who held its GPUs.
//
// A slot's reading holds until the GPU's next, if that comes within `kLongestGapSlots`. The last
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
/// Tensor cores rest at or below this.
inline constexpr double kRestingTensorPercent = 2.5;

/// Removes the points of one slot from the front of `points`, which is not empty. Returns what
/// stands for them, at the time of the last: a gauge's mean, a counter's first value or the last
/// label.
Point take_slot(std::span<const Point>& points, Reading reading);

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
