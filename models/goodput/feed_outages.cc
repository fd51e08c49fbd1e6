#include "models/goodput/feed_outages.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <charconv>
#include <functional>
#include <ranges>
#include <variant>

#include "events/event.h"
#include "models/goodput/listings.h"

namespace fleetpulse::goodput {
namespace {

constexpr Duration kShortestOutage = 6 * kMinute;
constexpr int kMissedPeriods = 3;
constexpr std::size_t kLeastIntervals = 3;
constexpr std::size_t kMostIntervals = 120;
/// Fewer jobs than this may well hang together, as a trainer and its evaluator do.
constexpr int kManyJobs = 3;
constexpr Duration kShortestJobWindow = 15 * kMinute;

std::uint64_t bit_of(std::string_view job) {
  return std::uint64_t{1} << (hash_of_job(job) % 64);
}

/// Pods are left out, since a watch lists a pod only when it changes.
std::uint64_t jobs_polled_by(const JobList& list) {
  std::uint64_t jobs = 0;
  for (const ListedJob& entry : list.jobs) {
    jobs |= entry.state == ListedState::kRunning && entry.pod.empty() ? bit_of(entry.job) : 0;
  }
  return jobs;
}

/// The usual time between reports of a source that was still active at the last of `minutes`. The
/// second longest pause is taken, since sources report in bursts and the longest may be an outage.
template <class Reported>
std::optional<Duration> period_of(std::span<const FeedMinute> minutes, Reported reported) {
  const Time now = minutes.back().time;
  std::vector<Duration> pauses;
  std::optional<Time> latest;
  Time next = now;
  for (const FeedMinute& minute : minutes | std::views::reverse) {
    if (now - minute.time > kPeriodLookback || pauses.size() == kMostIntervals) {
      break;
    }
    if (std::invoke(reported, minute)) {
      if (latest) {
        pauses.push_back(next - minute.time);
      }
      latest = latest.value_or(minute.time);
      next = minute.time;
    }
  }
  if (pauses.size() < kLeastIntervals) {
    return std::nullopt;
  }
  std::ranges::nth_element(pauses, pauses.begin() + 1, std::greater{});
  const bool is_active = now - *latest <= std::max(2 * pauses[1], kShortestOutage);
  return is_active ? std::optional{pauses[1]} : std::nullopt;
}

/// About how many jobs reported in `window`, and did not end in it.
int jobs_reporting(std::span<const FeedMinute> minutes, TimeRange window) {
  std::uint64_t jobs = 0;
  std::uint64_t just_ended = 0;  // A trainer's last events may be dated after the job's end.
  for (auto minute = std::ranges::lower_bound(minutes, window.from, {}, &FeedMinute::time);
       minute != minutes.end() && minute->time < window.to; ++minute) {
    jobs = (jobs | minute->jobs_reporting) & ~(minute->jobs_ended | just_ended);
    const bool is_next_adjacent =
        minute + 1 != minutes.end() && minute[1].time == minute->time + kMinute;
    just_ended = is_next_adjacent ? minute->jobs_ended : 0;
  }
  return std::popcount(jobs);
}

/// When the silence after `minutes[last]` would become an outage.
std::optional<Time> overdue_at(std::span<const FeedMinute> minutes, std::size_t last) {
  const std::span before = minutes.first(last + 1);
  const Time from = minutes[last].time;
  const auto deadline = [&](Duration period) {
    return from + std::max(kMissedPeriods * period, kShortestOutage);
  };
  std::optional<Time> soonest;
  const auto expect = [&](std::optional<Duration> period) {
    if (period) {
      soonest = std::min(deadline(*period), soonest.value_or(kDistantFuture));
    }
  };
  expect(period_of(before, &FeedMinute::has_poll));
  expect(period_of(before, &FeedMinute::has_meter));
  const std::optional pace = period_of(before, &FeedMinute::jobs_reporting);
  if (pace && jobs_reporting(minutes, {from - std::max(2 * *pace, kShortestJobWindow),
                                       deadline(*pace)}) >= kManyJobs) {
    expect(pace);
  }
  return soonest;
}

}  // namespace

std::optional<FeedMinute> FeedMinute::of(const Event& event) {
  // Samples come by a route of their own, so they do not show that trainers can be heard.
  if (feed_of(event) == Feed::kGpuSamples) {
    return std::nullopt;
  }
  FeedMinute minute{floor_to(time_of(event), kMinute)};
  if (const auto* const message = std::get_if<JobMessage>(&event.body)) {
    const JobEventType type = message->event.type;
    const std::uint64_t bit = bit_of(message->job);
    minute.jobs_ended = type == JobEventType::kEnded || type == JobEventType::kPodEnded ? bit : 0;
    minute.jobs_reporting = is_scheduler_event(type) ? 0 : bit;
  } else if (const auto* const list = std::get_if<JobList>(&event.body)) {
    if (list->excerpt_of) {
      return std::nullopt;
    }
    // Only a complete list comes whether or not any job runs.
    minute.has_poll = list->is_complete();
    minute.jobs_reporting = jobs_polled_by(*list);
    minute.has_other_sign = true;
  } else if (const auto* const node = std::get_if<NodeEvent>(&event.body)) {
    minute.has_meter = node->type == NodeEventType::kLastXid;
    minute.has_other_sign = node->type == NodeEventType::kState && node->state == NodeState::kUp;
  } else if (const auto* const heard = std::get_if<FeedSigns>(&event.body)) {
    std::string_view rest = heard->signs;
    const auto next_number = [&] {
      const std::string_view digits = take_until(rest, '-');
      std::uint64_t number = 0;
      std::from_chars(digits.data(), digits.data() + digits.size(), number, 16);
      return number;
    };
    minute.has_poll = next_number() != 0;
    minute.has_meter = next_number() != 0;
    minute.has_other_sign = next_number() != 0;
    minute.jobs_reporting = next_number();
    minute.jobs_ended = next_number();
  } else if (std::holds_alternative<ClosedStatementPart>(event.body)) {
    return std::nullopt;
  } else {
    minute.has_meter = feed_of(event) == Feed::kPower;
    minute.has_other_sign = true;
  }
  return minute.was_heard() || minute.jobs_ended != 0 ? std::optional{minute} : std::nullopt;
}

FeedSigns FeedMinute::to_signs() const {
  return {time, fmt::format("{:d}-{:d}-{:d}-{:x}-{:x}", has_poll, has_meter, has_other_sign,
                            jobs_reporting, jobs_ended)};
}

void FeedMinute::merge(const FeedMinute& other) {
  time = other.time;
  has_poll |= other.has_poll;
  has_meter |= other.has_meter;
  has_other_sign |= other.has_other_sign;
  jobs_reporting |= other.jobs_reporting;
  jobs_ended |= other.jobs_ended;
}

std::optional<TimeRange> open_outage(const std::optional<Silence>& silence, Time now) {
  return silence && now > silence->overdue_at ? std::optional{TimeRange{silence->from}}
                                              : std::nullopt;
}

FeedOutages find_outages(std::span<const FeedMinute> minutes, Time from) {
  FeedOutages found;
  Time next_heard = kDistantFuture;
  for (std::size_t index = minutes.size(); index-- > 0 && minutes[index].time >= from;) {
    const Time time = minutes[index].time;
    if (!minutes[index].was_heard()) {
      continue;
    }
    const std::optional overdue =
        next_heard - time > kShortestOutage ? overdue_at(minutes, index) : std::nullopt;
    if (overdue && next_heard == kDistantFuture) {
      found.silence = Silence{time, *overdue};
    } else if (overdue && next_heard > *overdue) {
      found.closed.push_back({time, next_heard});
    }
    next_heard = time;
  }
  std::ranges::reverse(found.closed);
  return found;
}

std::span<const TimeRange> outages_during(TimeRange range, std::span<const TimeRange> outages) {
  const auto first = std::ranges::upper_bound(outages, range.from, {}, &TimeRange::to);
  const auto last = std::ranges::lower_bound(first, outages.end(), range.to, {}, &TimeRange::from);
  return {first, last};
}

Duration time_unknown(TimeRange range, std::span<const TimeRange> outages) {
  Duration total{0};
  for (const TimeRange& outage : outages_during(range, outages)) {
    total += std::min(outage.to, range.to) - std::max(outage.from, range.from);
  }
  return total;
}

}  // namespace fleetpulse::goodput
