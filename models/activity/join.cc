#include "models/activity/join.h"

#include <algorithm>
#include <vector>

namespace fleetpulse::activity {
namespace {

constexpr std::int64_t kUnknown = -1;
/// A kernel that spins never leaves the GPU, whereas work has gaps between its kernels.
constexpr int kPeggedFromPercent = 99;
/// An energy counter that rises faster than this was replaced, or is faulty.
constexpr std::int64_t kMostJoulesInSlot = std::int64_t{10'000} * kSlotSeconds;
/// A gauge is of one instant, so it may differ from a sound counter as idling does from full power.
constexpr std::int64_t kMostCounterToGauge = 15;

bool is_far_from_gauge(std::int64_t joules_in_slot, std::int64_t watts) {
  const auto [less, more] = std::minmax({joules_in_slot, watts * kSlotSeconds});
  return more > kMostCounterToGauge * less;
}

/// One GPU's readings in one slot. Energy is the joules used in the slot.
struct SlotValues {
  std::array<std::int64_t, static_cast<std::size_t>(Reading::kJob)> values;
  std::string_view job;
  std::string_view pod;
  bool is_sampled = false;  ///< Whether a reading was taken in this very slot.
  bool is_known = false;    ///< Whether any reading holds in it.

  SlotValues() { values.fill(kUnknown); }
  std::int64_t& operator[](Reading reading) { return values[static_cast<std::size_t>(reading)]; }
  std::int64_t operator[](Reading reading) const {
    return values[static_cast<std::size_t>(reading)];
  }
};

/// Spreads one GPU's points over the slots of a range.
class Spreader {
 public:
  Spreader(const Neighbourhood& samples, SlotRange slots)
      : hours_{samples.before, samples.hour, samples.after},
        slots_(slots),
        first_(slots.from - kLongestGapSlots) {}

  /// Adds the values of each slot of the range to `all`.
  void spread(const std::string& gpu, std::vector<SlotValues>& all) {
    values_.assign(static_cast<std::size_t>(slots_.to - first_), {});
    std::ranges::transform(hours_, series_.begin(), [&](const NodeHour* hour) -> const GpuSeries* {
      return hour != nullptr && hour->gpus.contains(gpu) ? &hour->gpus.find(gpu)->second : nullptr;
    });
    for (const Reading reading :
         {Reading::kUtil, Reading::kSmActive, Reading::kTensorActive, Reading::kWatts}) {
      spread_gauge(reading);
    }
    spread_counter();
    spread_label(Reading::kJob, &SlotValues::job);
    spread_label(Reading::kPod, &SlotValues::pod);
    all.insert(all.end(), values_.begin() + kLongestGapSlots, values_.end());
  }

 private:
  /// A point, with its slot counted from the start of the middle hour.
  struct Placed {
    int slot;
    std::int64_t value;
    const NodeHour* hour;
  };

  SlotValues& at(int slot) { return values_[static_cast<std::size_t>(slot - first_)]; }

  /// Fills `points_` with those that bear on the range.
  void gather(Reading reading) {
    points_.clear();
    for (std::size_t index = 0; index < hours_.size(); ++index) {
      if (series_[index] == nullptr) {
        continue;
      }
      const int offset = (static_cast<int>(index) - 1) * kSlotsInHour;
      const Series& series = (*series_[index])[reading];
      std::span<const Point> rest{
          std::ranges::lower_bound(series, slots_.from - kReachSlots - offset, {}, &Point::slot),
          series.end()};
      while (!rest.empty() && rest.front().slot() + offset < slots_.to + kLongestGapSlots) {
        const int slot = rest.front().slot() + offset;
        points_.push_back({slot, take_slot(rest, reading).value, hours_[index]});
        if (!is_label(reading) && first_ <= slot && slot < slots_.to) {
          at(slot).is_sampled = true;
        }
      }
    }
  }

  /// The slots from a point to the next, or 0 if that is a gap.
  int step_after(std::size_t index) const {
    const int step = index + 1 < points_.size() ? points_[index + 1].slot - points_[index].slot : 0;
    return step <= kLongestGapSlots ? step : 0;
  }

  /// The slots for which a point holds, as far as they are kept here.
  SlotRange held_by(std::size_t index) const {
    const int step = step_after(index);
    const int length = step > 0 ? step : std::max(index > 0 ? step_after(index - 1) : 0, 1);
    const int slot = points_[index].slot;
    return {std::max(slot, first_), std::min(slot + length, slots_.to)};
  }

  void spread_gauge(Reading reading) {
    gather(reading);
    for (std::size_t index = 0; index < points_.size(); ++index) {
      for (auto [slot, to] = held_by(index); slot < to; ++slot) {
        at(slot)[reading] = points_[index].value;
        at(slot).is_known = true;
      }
    }
  }

  void spread_counter() {
    gather(Reading::kEnergy);
    for (std::size_t index = 0; index < points_.size(); ++index) {
      const int step = step_after(index);
      if (step == 0) {
        continue;
      }
      const Rise rise = rise_after(index);
      const std::int64_t total = rise.units * kJoulesPerEnergyUnit;
      const std::int64_t joules = total / step;
      // No GPU draws nothing, so a counter that stands still measures nothing.
      if (joules == 0 || joules > kMostJoulesInSlot) {
        continue;
      }
      for (auto [slot, to] = held_by(index); slot < to; ++slot) {
        const std::int64_t watts = at(slot)[Reading::kWatts];
        if (watts <= 0 || (rise.is_sound && !is_far_from_gauge(joules, watts))) {
          at(slot)[Reading::kEnergy] = joules + (slot == points_[index].slot ? total % step : 0);
          at(slot).is_known = true;
        }
      }
    }
  }

  struct Rise {
    std::int64_t units = 0;
    bool is_sound = false;  ///< If not, a gauge is the better measure.
  };

  /// Of the counter, from a point to the next.
  Rise rise_after(std::size_t index) const {
    const std::int64_t value = points_[index].value;
    const std::int64_t next = points_[index + 1].value;
    if (next < value) {
      return {next};  // It was reset, and has lost what was used before that.
    }
    if (index == 0 || step_after(index - 1) == 0 || points_[index - 1].value < value) {
      return {next - value, true};
    }
    // It has just fallen or stood still. If it goes on from where it was, `value` was misread.
    const std::int64_t before = points_[index - 1].value;
    return {before == 0 ? 0 : next - (next >= before ? before : value)};
  }

  /// A label ends at the GPU's next sample, even if that has none.
  void spread_label(Reading reading, std::string_view SlotValues::* label) {
    gather(reading);
    for (const Placed& point : points_) {
      const int to = std::min(point.slot + kLongestGapSlots, slots_.to);
      for (int slot = std::max(point.slot, first_);
           slot < to && (slot == point.slot || !at(slot).is_sampled); ++slot) {
        at(slot).*label = point.hour->labels[static_cast<std::size_t>(point.value)];
      }
    }
  }

  std::array<const NodeHour*, 3> hours_;
  std::array<const GpuSeries*, 3> series_{};
  SlotRange slots_;
  int first_;  // The slot of `values_[0]`, early enough to tell where a label ends.
  std::vector<SlotValues> values_;
  std::vector<Placed> points_;
};

Sums sums_of(const SlotValues& slot, int seconds) {
  // A GPU that is divided by MIG reports no utilisation.
  const std::int64_t util =
      slot[Reading::kUtil] != kUnknown ? slot[Reading::kUtil] : slot[Reading::kSmActive];
  const bool has_counter = slot[Reading::kEnergy] != kUnknown;
  const bool has_gauge = slot[Reading::kWatts] != kUnknown;
  const bool is_busy = util >= kIdleBelowPercent;
  Sums sums;
  if (util != kUnknown) {
    sums[Sum::kSampledS] = seconds;
    sums[Sum::kIdleS] = is_busy ? 0 : seconds;
    sums[Sum::kPeggedS] = util >= kPeggedFromPercent ? seconds : 0;
    sums[Sum::kUtil] = util * seconds;
  }
  if (has_counter || has_gauge) {
    sums[Sum::kMeteredS] = seconds;
    sums[Sum::kJoules] = has_counter ? slot[Reading::kEnergy] * seconds / kSlotSeconds
                                     : slot[Reading::kWatts] * seconds;
    sums[Sum::kIdleJoules] = sums[Sum::kIdleS] > 0 ? sums[Sum::kJoules] : 0;
  }
  if (is_busy && (has_counter || has_gauge)) {
    sums[Sum::kBusyWattsS] = seconds;
    sums[Sum::kBusyWatts] = has_gauge ? slot[Reading::kWatts] * seconds : sums[Sum::kJoules];
  }
  if (is_busy && slot[Reading::kTensorActive] != kUnknown) {
    sums[Sum::kBusyTensorS] = seconds;
    sums[Sum::kBusyTensor] = slot[Reading::kTensorActive] * seconds;
  }
  return sums;
}

/// Finds the holds in force at `second`. Returns when that next changes, or `limit` if sooner.
int find_in_force(std::span<const Hold> holds, int second, int limit,
                  std::vector<const Hold*>& found) {
  found.clear();
  for (const Hold& hold : holds) {
    if (hold.from_second > second) {
      limit = std::min(limit, hold.from_second);
    } else if (hold.to_second > second) {
      limit = std::min(limit, hold.to_second);
      found.push_back(&hold);
    }
  }
  return limit;
}

}  // namespace

Point take_slot(std::span<const Point>& points, Reading reading) {
  const Point first = points.front();
  const int until = (first.slot() + 1) * kSlotSeconds;
  Point last = first;
  std::int64_t total = 0;
  std::int64_t count = 0;
  for (; !points.empty() && points.front().second < until; points = points.subspan(1), ++count) {
    last = points.front();
    total += last.value;
  }
  if (count == 1 || is_label(reading)) {
    return last;
  }
  return {last.second, reading == Reading::kEnergy ? first.value : (total + count / 2) / count};
}

void join(const Neighbourhood& samples, std::span<const Hold> holds, SlotRange slots,
          const std::function<void(const Piece&)>& visit) {
  if (samples.hour == nullptr || slots.empty()) {
    return;
  }
  const auto length = static_cast<std::size_t>(slots.to - slots.from);
  std::vector<const std::string*> gpus;
  std::vector<Seat> seats;
  std::vector<SlotValues> values;  // By GPU, then slot.
  values.reserve(length * samples.hour->gpus.size());
  Spreader spreader{samples, slots};
  for (const auto& [gpu, series] : samples.hour->gpus) {
    gpus.push_back(&gpu);
    seats.push_back({.index = mask_of_gpu(gpu)});
    spreader.spread(gpu, values);
  }

  const double gpus_on_node = count_gpus(*samples.hour);
  std::vector<const Hold*> in_force;
  for (int second = slots.from * kSlotSeconds; second < slots.to * kSlotSeconds;) {
    const int slot = second / kSlotSeconds;
    const auto values_of = [&](std::size_t gpu) -> const SlotValues& {
      return values[gpu * length + static_cast<std::size_t>(slot - slots.from)];
    };
    const int until = find_in_force(holds, second, (slot + 1) * kSlotSeconds, in_force);
    bool is_any_known = false;
    for (std::size_t gpu = 0; gpu < seats.size(); ++gpu) {
      is_any_known |= values_of(gpu).is_known;
      seats[gpu].job = values_of(gpu).job;
      seats[gpu].pod = values_of(gpu).pod;
    }
    if (!is_any_known) {
      second = until;
      continue;
    }
    attribute(seats, in_force, gpus_on_node);
    for (std::size_t gpu = 0; gpu < seats.size(); ++gpu) {
      if (const Sums sums = sums_of(values_of(gpu), until - second); !sums.empty()) {
        visit({*gpus[gpu], gpu, seats[gpu], slot, sums});
      }
    }
    second = until;
  }
}

}  // namespace fleetpulse::activity
