#pragma once

#include <vector>

#include "models/goodput/attempt.h"
#include "models/goodput/wait.h"

namespace fleetpulse::state {

/// What replaces a stretch of a job's events once retention has dropped them.
struct SealedStretch {
  std::vector<goodput::Attempt> finished;  ///< Attempts whose successor began in the stretch.
  std::vector<goodput::Slice> slices;
  std::vector<JobEvent> sampled_events;  ///< For charts. They are never folded.
  std::vector<goodput::Wait> waits;
  /// The times of the stretch's events outside every attempt and wait, to recognise their
  /// duplicates.
  std::vector<Time> other_event_times;

  bool operator==(const SealedStretch&) const = default;
};

/// The first byte of a stored SealedStretch, whose times and steps are each the difference from the
/// one before. No other record begins with it.
inline constexpr char kInDifferences = 1;

}  // namespace fleetpulse::state
