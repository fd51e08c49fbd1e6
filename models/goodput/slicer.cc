#include "models/goodput/slicer.h"

#include <algorithm>
#include <span>

namespace fleetpulse::goodput {
namespace {

constexpr std::size_t kIntervalsForPace = 5;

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
      slices.push_back({reached, to, over->part});
      reached = to;
    }
  }
  work_until(whole.to, 0);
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

void Slicer::slice(Time safe_until, const Rules& rules, std::vector<Slice>& slices) {
  if (waiting.empty() || waiting.front().to > safe_until) {
    return;
  }
  const std::vector<Slice> cover = flatten(spans);
  auto interval = waiting.begin();
  for (; interval != waiting.end() && interval->to <= safe_until; ++interval) {
    const std::size_t first = slices.size();
    const Duration working_time =
        cut({sliced_until, interval->to, interval->part, interval->from_step, interval->to_step},
            cover, slices);
    const std::int64_t steps = interval->to_step - interval->from_step;
    // An interval of no length or no steps says nothing about the pace.
    if (interval->part == Part::kTraining && steps > 0 && working_time > Duration::zero()) {
      mark_stall(std::span{slices}.subspan(first), working_time, steps, *this, rules);
      seconds_per_step.add(to_seconds(working_time) / static_cast<double>(steps));
      last_interval_steps = steps;
    }
    if (interval->is_progress) {
      last_sliced_progress = interval->to;
    }
    sliced_until = interval->to;
  }
  waiting.erase(waiting.begin(), interval);
  std::erase_if(spans, [&](const Span& span) { return span.to <= sliced_until; });
}

Tail Slicer::tail(Time until, const Rules& rules) const {
  Tail tail;
  tail.working_time = cut({sliced_until, until}, flatten(spans), tail.slices);
  tail.stalled = mark_stall(tail.slices, tail.working_time, last_interval_steps, *this, rules);
  return tail;
}

}  // namespace fleetpulse::goodput
