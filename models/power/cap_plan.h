#pragma once

// Which power caps give the most work under each board's limit.

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "models/hardware.h"
#include "models/power/balance.h"
#include "models/throughput/sample.h"

namespace fleetpulse::power {

/// How a cluster's jobs would run with every GPU capped at one share of its rating.
struct CapStep {
  double cap_ratio = 1;
  std::optional<double> cap_watts;  ///< Absent where the GPUs' ratings differ.
  double gpu_watts = 0;             ///< The mean draw.
  double speed_ratio = 1;           ///< Against the caps that the jobs had.
  bool is_assumed = false;  ///< Most of the GPU time has no measured draw, or curve at this cap.
};

struct CapLadder {
  double gpu_watts = 0;        ///< The mean draw under the caps that the jobs had.
  std::vector<CapStep> steps;  ///< From the rating down to half of it.
};

/// Learns from all `samples`, oldest first, and weighs those of `cluster` by their GPU-hours.
/// Absent if none of those is on hardware whose rating or draw is known.
std::optional<CapLadder> cap_ladder(std::span<const throughput::Sample> samples,
                                    std::string_view cluster, const HardwareCatalog& catalog);

struct CapChoice {
  CapStep step;
  double more_gpus = 0;
  double load_watts = 0;
  double work_ratio = 0;  ///< Against the board's work now.
};

/// Of the GPUs that a board feeds directly, and not through a board below it.
struct BoardCaps {
  std::size_t board = 0;
  double gpus = 0;
  double more_gpus_uncapped = 0;  ///< What there is room for if no cap changes.
  /// Both are absent if the board is over its limit even under the lowest cap.
  std::optional<CapChoice> with_same_gpus;
  std::optional<CapChoice> with_more_gpus;
};

/// A new GPU brings the same share of its board's other load, such as hosts and fans, as each
/// present one. A board's headroom is shared among all the GPUs below it.
std::vector<BoardCaps> plan_caps(std::span<const Draw> boards, const CapLadder& ladder);

}  // namespace fleetpulse::power
