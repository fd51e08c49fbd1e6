#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "models/goodput/attempt.h"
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

/// `tail` with its training turned into Part::kTail, for when nothing shows that it was training.
std::vector<Slice> not_training(std::vector<Slice> tail);

/// The beginning of a stretch, which only the pace of the next few intervals can explain.
struct Opening {
  std::int64_t steps_before = 0;  ///< Done before the attempt's first mark, and not reported.
  std::size_t intervals = 0;      ///< Of training, so far.
  TimeRange first_interval;

  bool operator==(const Opening&) const = default;
};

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
  std::optional<Opening> opening;  ///< Until enough intervals have followed it.

  Time last_mark() const { return waiting.empty() ? sliced_until : waiting.back().to; }

  /// The last progress mark up to `time`, which is not before `sliced_until`.
  std::optional<Time> last_progress_by(Time time) const;

  /// Seconds per step, once there are enough intervals to tell.
  std::optional<double> pace() const;
  bool has_pace() const;

  /// Appends the slices of the intervals that end by `safe_until`. Notes in `attempt` what they
  /// show about the opening of their stretch, and returns whether that changed it.
  bool slice(Time safe_until, const Rules& rules, std::vector<Slice>& slices, Attempt& attempt);

  /// From the last mark to `until`, as one more interval like the last. Nothing may be waiting.
  Tail tail(Time until, const Rules& rules) const;

  bool operator==(const Slicer&) const = default;

 private:
  void open_stretch(const Interval& lead_in);
  bool assess_opening(TimeRange interval, const Rules& rules, Attempt& attempt);
};

}  // namespace fleetpulse::goodput
