#include "models/goodput/slicer.h"

#include <algorithm>
#include <span>
#include <utility>

#include "base/invariant.h"
#include "models/goodput/unreported.h"

namespace fleetpulse::goodput {
namespace {

constexpr std::size_t kIntervalsForPace = 5;
constexpr std::size_t kIntervalsToShowWarmUp = 2;

/// Appends `whole` in pieces, cut where `cover` lies over it, and returns the time that is left
/// after checkpoints and pauses.
Duration cut(const Slice& whole, std::span<const Slice> cover, std::vector<Slice>& slices) {
  Duration working_time{0};
  Time reached = whole.from;
  const auto work_until = [&](Time to, double gpus_down) {
    if (to > reached) {
      Slice& piece = slices.emplace_back(whole);
      piece.from = reached;
      piece.to = to;
      piece.gpus_down = whole.part == Part::kTraining ? gpus_down : 0;
      working_time += to - reached;
      reached = to;
    }
  };

  for (auto over = std::ranges::upper_bound(cover, whole.from, {}, &Slice::to);
       over != cover.end() && std::max(over->from, reached) < whole.to; ++over) {
    const Time to = std::min(over->to, whole.to);
    work_until(over->from, 0);
    if (over->part == Part::kTraining) {
      work_until(to, over->gpus_down);
    } else {
      invariant(reached < to, "an interval's slices are in order, and none is empty");
      slices.push_back({reached, to, over->part});
      reached = to;
    }
  }
  work_until(whole.to, 0);
  invariant(reached == std::max(whole.from, whole.to), "slices cover their interval exactly");
  return working_time;
}

/// Marks the slices of one training interval with the share by which it overran, if it stalled.
bool mark_stall(std::span<Slice> slices, Duration working_time, std::int64_t steps,
                const Slicer& slicer, const Rules& rules) {
  if (working_time <= rules.stall_excess || steps <= 0) {
    return false;
  }
  const std::optional<double> pace = slicer.pace();
  if (!pace) {
    return false;
  }
  const double actual_s = to_seconds(working_time);
  const double usual_s = *pace * static_cast<double>(steps);
  if (actual_s <= rules.stall_factor * usual_s ||
      actual_s - usual_s <= to_seconds(rules.stall_excess)) {
    return false;
  }
  for (Slice& slice : slices) {
    if (slice.part == Part::kTraining) {
      slice.stalled_share = (actual_s - usual_s) / actual_s;
    }
  }
  return true;
}

/// The interval that is next to be sliced, before any span is taken out of it.
Slice whole_slice_of(const Interval& interval, const Slicer& slicer, const Rules& rules) {
  const Time from = slicer.sliced_until;
  if (interval.part == Part::kTraining) {
    return {from, interval.to, interval.part, interval.from_step, interval.to_step};
  }
  const bool is_unreported =
      interval.part == Part::kStartup
          ? interval.to - from > kLongestOverhead
          : hides_training(interval.to - from, interval.to_step - interval.from_step,
                           slicer.seconds_per_step.median(1), rules);
  return {from, interval.to, is_unreported ? Part::kUnreported : interval.part};
}

}  // namespace

std::vector<Slice> not_training(std::vector<Slice> tail) {
  for (Slice& slice : tail) {
    if (slice.part == Part::kTraining) {
      slice = {slice.from, slice.to, Part::kTail};
    }
  }
  return tail;
}

std::optional<Time> Slicer::last_progress_by(Time time) const {
  const auto latest = std::find_if(
      std::make_reverse_iterator(std::ranges::upper_bound(waiting, time, {}, &Interval::to)),
      waiting.rend(), [](const Interval& interval) { return interval.is_progress; });
  return latest == waiting.rend() ? last_sliced_progress : latest->to;
}

std::optional<double> Slicer::pace() const {
  return seconds_per_step.median(kIntervalsForPace);
}

bool Slicer::has_pace() const {
  return seconds_per_step.added >= kIntervalsForPace;
}

bool Slicer::slice(Time safe_until, const Rules& rules, std::vector<Slice>& slices,
                   Attempt& attempt) {
  if (waiting.empty() || waiting.front().to > safe_until) {
    return false;
  }
  bool changed = false;
  const std::vector<Slice> cover = flatten(spans);
  auto interval = waiting.begin();
  for (; interval != waiting.end() && interval->to <= safe_until; ++interval) {
    const std::size_t first = slices.size();
    const Duration working_time = cut(whole_slice_of(*interval, *this, rules), cover, slices);
    const std::int64_t steps = interval->to_step - interval->from_step;
    if (interval->part != Part::kTraining) {
      open_stretch(*interval);
    } else if (steps > 0 && working_time > Duration::zero()) {  // Else it shows no pace.
      mark_stall(std::span{slices}.subspan(first), working_time, steps, *this, rules);
      seconds_per_step.add(to_seconds(working_time) / static_cast<double>(steps));
      last_interval_steps = steps;
      changed |= opening && assess_opening({sliced_until, interval->to}, rules, attempt);
    }
    if (interval->is_progress) {
      last_sliced_progress = interval->to;
    }
    sliced_until = interval->to;
  }
  waiting.erase(waiting.begin(), interval);
  std::erase_if(spans, [&](const Span& span) { return span.to <= sliced_until; });
  return changed;
}

void Slicer::open_stretch(const Interval& lead_in) {
  opening = Opening{};
  if (lead_in.part == Part::kStartup) {
    opening->steps_before = lead_in.to_step - lead_in.from_step;
    seconds_per_step = {};  // Another training has a pace of its own.
  }
}

/// Decides, by the pace so far, whether the stretch began with warm-up or with unreported training.
/// `interval` is the latest. Returns whether `attempt` changed.
bool Slicer::assess_opening(TimeRange interval, const Rules& rules, Attempt& attempt) {
  const std::size_t following = opening->intervals++;
  if (following == 0) {
    opening->first_interval = interval;
  }
  const double later_pace = seconds_per_step.median_of_last(std::max<std::size_t>(following, 1));
  bool changed = false;
  if (opening->steps_before > 0) {
    const bool is_unreported = hides_training(attempt.stretches.front().from - attempt.start,
                                              opening->steps_before, later_pace, rules);
    changed = std::exchange(attempt.began_unreported, is_unreported) != is_unreported;
  }

  const auto [from, to] = opening->first_interval;
  if (!attempt.warm_ups.empty() && attempt.warm_ups.back().from == from) {
    attempt.warm_ups.pop_back();
    changed = true;
  }
  const double first_pace = seconds_per_step.before_last(following);
  if (following >= kIntervalsToShowWarmUp && first_pace > rules.stall_factor * later_pace) {
    attempt.warm_ups.push_back({from, to, 1 - later_pace / first_pace});
    changed = true;
  }
  if (following == kIntervalsForPace) {
    opening.reset();
  }
  return changed;
}

Tail Slicer::tail(Time until, const Rules& rules) const {
  Tail tail;
  tail.working_time = cut({sliced_until, until}, flatten(spans), tail.slices);
  tail.stalled = mark_stall(tail.slices, tail.working_time, last_interval_steps, *this, rules);
  return tail;
}

}  // namespace fleetpulse::goodput
