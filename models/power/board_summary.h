#pragma once

#include <optional>
#include <span>
#include <string>

#include "events/event.h"
#include "models/power/stranded.h"
#include "models/site.h"

namespace fleetpulse::power {

/// All that the figures need of one board's readings over some time, whatever limit is configured.
struct BoardSummary {
  std::optional<PowerReading> tightest;  ///< Least headroom among readings with a limit.
  std::optional<PowerReading> peak;      ///< Greatest load among readings without a limit.
  PowerReading last{.time = kDistantPast};
  double max_swing_ratio = 0;

  /// Takes in more readings. Adding the same ones again changes nothing.
  void add(const BoardSummary& other);

  bool operator==(const BoardSummary&) const = default;
};

/// Summarises readings of one clock minute, in time order. There is at least one.
BoardSummary summarize_minute(std::span<const PowerReading> readings);

/// `reading` with what it leaves out taken from `spec`, and its limit derated.
PowerReading with_spec_defaults(PowerReading reading, const BoardSpec& spec);

/// The summary's reading of least headroom, with `with_spec_defaults` applied.
PowerReading least_headroom(const BoardSummary& summary, const BoardSpec& spec);

/// The board at its reading of least headroom.
BoardLoad at_least_headroom(std::string board, const BoardSummary& summary, const BoardSpec& spec);

/// The board at its latest reading.
BoardLoad at_last_reading(std::string board, const BoardSummary& summary, const BoardSpec& spec);

}  // namespace fleetpulse::power
