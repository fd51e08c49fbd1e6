#pragma once

#include <cstdint>

#include "base/time.h"

namespace fleetpulse::goodput {

/// What an attempt was doing, as far as its own timeline tells.
enum class Part : std::uint8_t {
  kTraining,
  kStartup,
  kRestart,  ///< Between a mark and a resume in the same allocation.
  kTail,     ///< After the last mark, or all of an attempt that has none.
  kCheckpoint,
  kPaused,
  kUnreported,
};

/// A span of wall time in which an attempt did one thing. It says nothing that later events can
/// change (GPUs, labels, whether the work was kept), so it is written once and booked many times.
struct Slice {
  Time from;
  Time to;
  Part part = Part::kTraining;

  // Training only. Steps and the stalled share are those of the whole interval between two marks.
  std::int64_t from_step = 0;
  std::int64_t to_step = 0;
  double stalled_share = 0;
  double gpus_down = 0;

  bool operator==(const Slice&) const = default;
};

}  // namespace fleetpulse::goodput
