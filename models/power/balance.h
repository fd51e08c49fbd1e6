#pragma once

// The formula for stranded power, on bare numbers.

#include <cstddef>
#include <optional>
#include <span>

namespace fleetpulse::power {

/// One board's part in the formula.
struct Draw {
  double limit_watts = 0;
  double load_watts = 0;
  std::optional<double> gpus;
  /// The position of the board whose load includes this one's. A board with a parent is left out of
  /// the sums, but its limit still applies.
  std::optional<std::size_t> parent;
};

/// If a board's children carry at least this share of its load, it is taken to feed nothing else.
inline constexpr double kFullyMeteredShare = 0.9;

/// Gives a parent at least its children's GPUs, and a child that states none its load's share of
/// its parent's.
void share_gpus(std::span<Draw> boards);

struct Balance {
  double limit_watts = 0;
  double load_watts = 0;
  double stranded_watts = 0;
  std::optional<double> gpu_raise_watts;  ///< Absent unless every board's GPUs are known.
  std::optional<std::size_t> tightest;    ///< The board that fills first. Ties go to the earlier.
};

/// Stranded power is the headroom left once every GPU's draw has risen until one board is full.
/// Without every board's GPU count, each load is taken to grow in proportion to itself.
Balance balance(std::span<const Draw> boards);

}  // namespace fleetpulse::power
