#include "models/goodput/running_attempt.h"

#include <algorithm>
#include <span>
#include <utility>

namespace fleetpulse::goodput {
namespace {

/// A job past its time limit is assumed to run this long after each sign of life.
constexpr Duration kOvertimeGrace = kHour;

/// The outages of the feed since the attempt's last mark.
std::vector<TimeRange> outages_in_tail(const RunningAttempt& running, Time now,
                                       const std::optional<Silence>& silence) {
  const std::span closed = outages_during({running.slicer.last_mark()}, running.account->outages);
  std::vector<TimeRange> outages{closed.begin(), closed.end()};
  if (const std::optional open = open_outage(silence, now)) {
    outages.push_back(*open);
  }
  return outages;
}

/// The tail as it would be had the outages taken no time.
Tail heard_tail(const Slicer& slicer, Time until, std::span<const TimeRange> outages,
                const Rules& rules) {
  return slicer.tail(until - time_unknown({slicer.last_mark(), until}, outages), rules);
}

}  // namespace

Time RunningAttempt::silent_from(const Rules& rules) const {
  const Attempt& attempt = account->attempt;
  const Time last_sign = std::max(last_event, last_listed);
  if (attempt.has_marks()) {
    return last_sign + rules.silence_limit;
  }
  const auto& limit_s = attempt.descriptors.time_limit_s;
  const Time limit = attempt.start + (limit_s ? from_seconds(*limit_s) : rules.default_time_limit);
  return last_sign < limit ? limit : last_sign + kOvertimeGrace;
}

Time RunningAttempt::accrues_until(Time now, const Rules& rules) const {
  return std::clamp(now, last_event, silent_from(rules));
}

std::vector<Slice> RunningAttempt::tail(Time now, const Rules& rules,
                                        const std::optional<Silence>& silence) const {
  const Time until = accrues_until(now, rules);
  if (!account->attempt.has_marks()) {
    return {{account->attempt.start, until, Part::kTail}};
  }
  std::vector<Slice> slices = slicer.tail(until, rules).slices;
  if (!slicer.has_pace()) {
    return not_training(std::move(slices));
  }
  const std::vector<TimeRange> outages = outages_in_tail(*this, now, silence);
  if (outages.empty()) {
    return slices;
  }

  double stalled_share = 0;
  for (const Slice& slice : heard_tail(slicer, until, outages, rules).slices) {
    stalled_share = std::max(stalled_share, slice.stalled_share);
  }
  std::vector<Slice> pieces;
  for (const Slice& slice : slices) {
    split_by_outages({slice.from, slice.to}, outages, [&](TimeRange range, bool is_unknown) {
      Slice& piece = pieces.emplace_back(is_unknown ? Slice{.part = Part::kTail} : slice);
      piece.from = range.from;
      piece.to = range.to;
      piece.stalled_share = piece.part == Part::kTraining ? stalled_share : 0;
    });
  }
  return pieces;
}

std::optional<Duration> RunningAttempt::hung_for(Time now, const Rules& rules,
                                                 const std::optional<Silence>& silence) const {
  if (now - slicer.last_mark() <= rules.long_tail || open_outage(silence, now)) {
    return std::nullopt;
  }
  const Tail heard = heard_tail(slicer, now, account->outages, rules);
  return heard.stalled && heard.working_time > rules.long_tail ? std::optional{heard.working_time}
                                                               : std::nullopt;
}

}  // namespace fleetpulse::goodput
