#include "models/activity/diagnosis.h"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "base/statistics.h"
#include "models/activity/join.h"
#include "models/reliability/slowdowns.h"

namespace fleetpulse::activity {
namespace {

using enum Sum;

constexpr std::size_t kSustainedMinutes = 3;
/// A minute is judged if this share of the attempt's GPU time in it was sampled.
constexpr double kLeastSampledShare = 0.45;
/// Samples may be this old, since collectors lag.
constexpr Duration kFreshFor = 10 * kMinute;

/// Of busy GPU time, the share at full utilisation that makes a minute pegged.
constexpr double kPeggedShare = 0.75;
/// A waiting attempt draws at most this share of its usual power, or the second where its tensor
/// cores are seen to have stopped. A spinning GPU draws little more than an idle one, whereas
/// lighter work and power caps often come to a half.
constexpr double kWaitingPowerShare = 1. / 3;
constexpr double kWaitingPowerShareWithTensor = 0.7;
/// An attempt uses its tensor cores if they usually work this much.
constexpr double kUsedTensorPercent = 5;
/// Power is flat while each minute is within this share of the mean.
constexpr double kFlatWithin = 0.12;
/// A wait no longer than this, after which work goes straight on, was a checkpoint or the like.
constexpr Duration kLongestPause = 30 * kMinute;

constexpr Duration kSlowFor = 30 * kMinute;
constexpr std::size_t kLeastHoursForUsualEffort = 2;
/// An attempt is steady if three hours in four are within this share of the median.
constexpr double kSteadyWithin = 0.15;

Effort effort_of(const Sums& sums) {
  return {sums.mean(kBusyWatts, kBusyWattsS), sums.mean(kBusyTensor, kBusyTensorS)};
}

Effort greater_of(Effort one, Effort other) {
  return {std::max(one.watts, other.watts), std::max(one.tensor_percent, other.tensor_percent)};
}

bool is_pegged(const Sums& minute) {
  return minute.busy_s() > 0 && static_cast<double>(minute[kPeggedS]) >=
                                    kPeggedShare * static_cast<double>(minute.busy_s());
}

bool is_judged(const Sums& minute, Time start, const goodput::Attempt& attempt) {
  const auto next = std::ranges::upper_bound(attempt.sizes.begin() + 1, attempt.sizes.end(), start,
                                             {}, &goodput::Size::from);
  return minute[kSampledS] > 0 && static_cast<double>(minute[kSampledS]) >=
                                      kLeastSampledShare * next[-1].gpus * to_seconds(kMinute);
}

/// The greatest effort that a few of the minutes so far have reached.
class SustainedEffort {
 public:
  void add(const Sums& minute) {
    Effort carried = effort_of(minute);
    for (Effort& kept : greatest_) {
      const Effort lesser{std::min(kept.watts, carried.watts),
                          std::min(kept.tensor_percent, carried.tensor_percent)};
      kept = greater_of(kept, std::exchange(carried, lesser));
    }
  }

  Effort value() const { return greatest_.back(); }

 private:
  std::array<Effort, kSustainedMinutes> greatest_{};
};

/// Whether a pegged minute is spent waiting.
bool is_waiting(const Sums& minute, Effort usual) {
  const Effort effort = effort_of(minute);
  const bool has_watts = minute[kBusyWattsS] > 0 && usual.watts > 0;
  if (effort.tensor_percent > kRestingTensorPercent) {
    return false;
  }
  if (minute[kBusyTensorS] > 0 && usual.tensor_percent >= kUsedTensorPercent) {
    return !has_watts || effort.watts <= kWaitingPowerShareWithTensor * usual.watts;
  }
  return has_watts && effort.watts <= kWaitingPowerShare * usual.watts;
}

/// Reads an attempt's hours in order, and notes the waits that were too long to be anything else.
class HangFinder {
 public:
  HangFinder(const goodput::Attempt& attempt, const Rules& rules)
      : attempt_(attempt), shortest_hang_(rules.long_tail) {}

  void read(const Hour& hour) {
    const HourSummary& summary = hour.summary;
    const Effort most = greater_of(usual_, summary.sustained);
    const std::optional<Effort>& low = summary.lowest_pegged;
    const bool may_wait = low && low->tensor_percent <= kRestingTensorPercent &&
                          (low->watts <= kWaitingPowerShareWithTensor * most.watts);
    bool has_waited = false;
    if (may_wait || wait_.minutes > 0) {
      SustainedEffort so_far;
      Time start = hour.start;
      for (const Sums& minute : hour.minutes()) {
        if (is_judged(minute, start, attempt_)) {
          read_minute(start, minute, greater_of(usual_, so_far.value()));
          has_waited |= wait_.minutes > 0;
        }
        so_far.add(minute);
        start += kMinute;
      }
    }
    // An hour of work replaces what was usual, so that a burn-in does not set it for good.
    usual_ = has_waited || summary.sustained == Effort{} ? most : summary.sustained;
  }

  std::vector<TimeRange> finish() && {
    end_wait(/*has_resumed=*/false);
    return std::move(hangs_);
  }

 private:
  struct Wait {
    TimeRange range;
    int minutes = 0;  ///< Those that were sampled.
    double mean_watts = 0;
  };

  void read_minute(Time start, const Sums& minute, Effort usual) {
    const Effort effort = effort_of(minute);
    if (!is_pegged(minute) || !is_waiting(minute, usual)) {
      end_wait(effort.watts > (1 + kFlatWithin) * wait_.mean_watts ||
               effort.tensor_percent > kRestingTensorPercent);
      return;
    }
    if (std::abs(effort.watts - wait_.mean_watts) > kFlatWithin * wait_.mean_watts) {
      end_wait(effort.watts > wait_.mean_watts);
    }
    wait_.range = {wait_.minutes == 0 ? start : wait_.range.from, start + kMinute};
    wait_.mean_watts += (effort.watts - wait_.mean_watts) / ++wait_.minutes;
  }

  void end_wait(bool has_resumed) {
    const Duration length = wait_.minutes * kMinute;
    if (has_resumed && length <= kLongestPause) {
      shortest_hang_ = std::max(shortest_hang_, 2 * length);
    } else if (wait_.minutes > 0 && length >= shortest_hang_) {
      hangs_.push_back(wait_.range);
    }
    wait_ = {};
  }

  const goodput::Attempt& attempt_;
  Duration shortest_hang_;
  Effort usual_;
  Wait wait_;
  std::vector<TimeRange> hangs_;
};

/// Calls `visit(start, minute)` on the judged minutes before `time`, latest first, while it returns
/// true and no gap is longer than samples stay fresh.
void walk_back(const goodput::Attempt& attempt, History history, Time time, const auto& visit) {
  Time later = time;
  for (const Hour& hour : history | std::views::reverse) {
    if (later - (hour.start + kHour) > kFreshFor) {
      return;
    }
    const Minutes minutes = hour.minutes();
    Time start = hour.start + kHour;
    for (const Sums& minute : minutes | std::views::reverse) {
      start -= kMinute;
      if (start < time && is_judged(minute, start, attempt) &&
          (std::exchange(later, start) - (start + kMinute) > kFreshFor || !visit(start, minute))) {
        return;
      }
    }
  }
}

/// The best measure of work that the samples have, for each GPU-second.
double work_rate(const Sums& sums, Sum measure) {
  return sums.mean(measure, kSampledS);
}

std::optional<double> slowdown(const goodput::Attempt& attempt, History history, Time until) {
  std::vector<const Sums*> hours;
  Sums all;
  for (const Hour& hour : history) {
    if (hour.start >= attempt.sizes.back().from && hour.start + kHour <= until - kSlowFor) {
      hours.push_back(&hour.summary.total);
      all.add(hour.summary.total);
    }
  }
  if (hours.size() < kLeastHoursForUsualEffort) {
    return std::nullopt;
  }
  // GPUs that wait for a straggler stay at full utilisation, so that is the last resort.
  Sum measure = all[kBusyWattsS] > 0 ? kBusyWatts : kUtil;
  measure = effort_of(all).tensor_percent >= kUsedTensorPercent ? kBusyTensor : measure;
  std::vector<double> rates(hours.size());
  std::ranges::transform(hours, rates.begin(),
                         [&](const Sums* hour) { return work_rate(*hour, measure); });
  const double usual = median(rates);
  const auto steady = std::ranges::count_if(
      rates, [&](double rate) { return std::abs(rate - usual) <= kSteadyWithin * usual; });
  if (usual <= 0 || 4 * steady < 3 * std::ssize(rates)) {
    return std::nullopt;
  }

  rates.clear();
  walk_back(attempt, history, until, [&](Time start, const Sums& minute) {
    // An idle minute is not slow, and nor is one whose measure has gone missing.
    if (minute[measure] > 0) {
      rates.push_back(work_rate(minute, measure) / usual);
    }
    return start > until - kSlowFor;
  });
  const bool is_slow = 4 * std::ssize(rates) >= 3 * (kSlowFor / kMinute) &&
                       quantile(rates, 0.9) < reliability::kSlowBelow;
  return is_slow ? std::optional{median(rates)} : std::nullopt;
}

/// The GPU whose `figure` is furthest from the median, if that is over `margin(median)` away and
/// few others are.
const HungGpu* furthest_by(std::span<const HungGpu> gpus, const auto& figure, const auto& margin) {
  std::vector<double> figures(gpus.size());
  std::ranges::transform(gpus, figures.begin(),
                         [&](const HungGpu& gpu) { return figure(gpu.sums); });
  // Of two GPUs the higher is taken as usual, since it is the waiting one that spins.
  std::vector<double> sorted = figures;
  std::ranges::sort(sorted);
  const double usual = sorted[sorted.size() / 2];
  const auto distance = [&](double value) { return std::abs(value - usual); };
  const auto odd =
      std::ranges::count_if(figures, [&](double each) { return distance(each) > margin(usual); });
  const auto furthest = std::ranges::max_element(figures, {}, distance);
  return odd > 0 && 2 * odd <= std::ssize(figures)
             ? &gpus[static_cast<std::size_t>(furthest - figures.begin())]
             : nullptr;
}

}  // namespace

HourSummary summarize(const Minutes& minutes) {
  HourSummary summary;
  SustainedEffort sustained;
  for (const Sums& minute : minutes) {
    summary.total.add(minute);
    sustained.add(minute);
    if (is_pegged(minute)) {
      const Effort effort = effort_of(minute);
      const Effort lowest = summary.lowest_pegged.value_or(effort);
      summary.lowest_pegged = {std::min(lowest.watts, effort.watts),
                               std::min(lowest.tensor_percent, effort.tensor_percent)};
    }
  }
  summary.sustained = sustained.value();
  return summary;
}

std::vector<TimeRange> find_hangs(const goodput::Attempt& attempt, History history,
                                  const Rules& rules) {
  HangFinder finder{attempt, rules};
  for (const Hour& hour : history) {
    finder.read(hour);
  }
  return std::move(finder).finish();
}

std::optional<Diagnosis> diagnose(const goodput::Attempt& attempt, History history, Time time,
                                  const Site& site) {
  std::optional<Diagnosis> found;
  Time idle_from = kDistantFuture;
  walk_back(attempt, history, time, [&](Time start, const Sums& minute) {
    found = found.value_or(Diagnosis{.last_sampled = std::min(start + kMinute, time)});
    const bool is_idle = minute.mean(kUtil, kSampledS) / 100 < site.share.squat_gpu_util;
    idle_from = is_idle ? std::max(start, attempt.start) : idle_from;
    return is_idle;
  });
  if (!found) {
    return std::nullopt;
  }
  found->is_busy = idle_from == kDistantFuture;
  if (!found->is_busy) {
    if (found->last_sampled - idle_from >= site.share.squat_after) {
      found->idle_since = idle_from;
    }
  } else if (const std::vector hangs = find_hangs(attempt, history, site.rules);
             !hangs.empty() && hangs.back().to >= found->last_sampled) {
    found->hung_since = hangs.back().from;
  } else {
    found->speed_ratio = slowdown(attempt, history, found->last_sampled);
  }
  return found;
}

std::optional<GpuName> odd_one_out(std::span<const HungGpu> gpus) {
  if (gpus.size() < 2) {
    return std::nullopt;
  }
  const auto half = [](double usual) { return usual / 2; };
  const HungGpu* odd = furthest_by(
      gpus, [](const Sums& sums) { return static_cast<double>(sums[kSampledS]); }, half);
  if (odd == nullptr) {
    odd = furthest_by(gpus, [](const Sums& sums) { return sums.mean(kUtil, kSampledS); }, half);
  }
  if (odd == nullptr && gpus.size() > 2) {
    odd = furthest_by(gpus, [](const Sums& sums) { return sums.mean(kJoules, kMeteredS); }, half);
  }
  return odd != nullptr ? std::optional{odd->name} : std::nullopt;
}

}  // namespace fleetpulse::activity
