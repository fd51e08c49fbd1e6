#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "models/goodput/recent_values.h"
#include "models/goodput/slice.h"
#include "models/goodput/spans.h"
#include "models/rules.h"

namespace fleetpulse::goodput {

/// The time up to a mark, from the mark before it.
struct Interval {
  Time to;
  Part part = Part::kTraining;
  std::int64_t from_step = 0;
  std::int64_t to_step = 0;
  bool is_progress = false;  ///< The mark is not a resume.

  bool operator==(const Interval&) const = default;
};

/// The time since the last mark.
struct Tail {
  std::vector<Slice> slices;  ///< Training, but for checkpoints and pauses.
  Duration working_time{0};   ///< Less checkpoints and pauses.
  bool stalled = false;
};

/// A tail's slices, where there is no reason to think that it was training.
std::vector<Slice> not_training(std::vector<Slice> tail);

/// Cuts one attempt's time into slices, taking spans out of intervals and finding stalls.
///
/// A span is reported when it is over, and may reach back across marks. So intervals wait here
/// until the caller knows that no span will reach them, and only then become slices.
struct Slicer {
  Time sliced_until;
  std::vector<Interval> waiting;
  std::vector<Span> spans;  ///< Those that end after `sliced_until`.
  RecentValues seconds_per_step;
  std::int64_t last_interval_steps = 0;
  std::optional<Time> last_sliced_progress;

  Time last_mark() const { return waiting.empty() ? sliced_until : waiting.back().to; }

  /// The last progress mark up to `time`, which is not before `sliced_until`.
  std::optional<Time> last_progress_by(Time time) const;

  /// Seconds per step, once there are enough intervals to tell.
  std::optional<double> pace() const;
  bool has_pace() const;

  /// Appends the slices of the intervals that end by `safe_until`.
  void slice(Time safe_until, const Rules& rules, std::vector<Slice>& slices);

  /// From the last mark to `until`, as one more interval like the last. Nothing may be waiting.
  Tail tail(Time until, const Rules& rules) const;

  bool operator==(const Slicer&) const = default;
};

}  // namespace fleetpulse::goodput
