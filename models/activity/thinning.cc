#include "models/activity/thinning.h"

#include <algorithm>
#include <array>
#include <map>
#include <tuple>
#include <vector>

namespace fleetpulse::activity {
namespace {

/// Within a phase, the most power over the least. Work and a hang differ by more.
constexpr double kWidestPowerRatio = 1.5;

/// One GPU's hour, divided into phases.
class Phases {
 public:
  void add(const Piece& piece) {
    using enum Sum;
    const Sums& sums = piece.sums;
    const bool is_whole_slot = std::max(sums[kSampledS], sums[kMeteredS]) == kSlotSeconds;
    const Kind kind{piece.seat.hold, piece.seat.spare,
                    sums[kSampledS], sums[kIdleS],
                    sums[kMeteredS], sums.mean(kBusyTensor, kBusyTensorS) > kRestingTensorPercent};
    const double watts = sums.mean(kJoules, kMeteredS);
    least_watts_ = std::min(least_watts_, watts);
    most_watts_ = std::max(most_watts_, watts);
    if (!is_whole_slot || kind != kind_ || most_watts_ > kWidestPowerRatio * least_watts_) {
      ++count_;
      kind_ = kind;
      least_watts_ = most_watts_ = watts;
    }
    of_slot_[static_cast<std::size_t>(piece.slot)] = count_;
    sums_[static_cast<std::size_t>(piece.slot)].add(sums);
  }

  void subtract(const Piece& piece) {
    sums_[static_cast<std::size_t>(piece.slot)].add(piece.sums, -1);
  }

  /// Whether what was subtracted comes to what was added, in each phase.
  bool is_balanced() const {
    std::map<int, Sums> left;
    for (std::size_t slot = 0; slot < sums_.size(); ++slot) {
      left[of_slot_[slot]].add(sums_[slot]);
    }
    return std::ranges::all_of(left, [](const auto& phase) {
      const Sums& sums = phase.second;
      return sums.empty() && sums[Sum::kIdleS] == 0 && sums[Sum::kUtil] == 0 &&
             sums[Sum::kJoules] == 0;
    });
  }

  /// The phase that lasts from one point until the other, or 0 if none does.
  int between(Point from, Point to) const {
    const int phase = of_slot_[static_cast<std::size_t>(from.slot())];
    return phase == of_slot_[static_cast<std::size_t>(to.slot() - 1)] ? phase : 0;
  }

 private:
  using Kind = std::tuple<const Hold*, Spare, std::int64_t, std::int64_t, std::int64_t, bool>;

  std::array<int, kSlotsInHour> of_slot_{};  // From 1.
  std::array<Sums, kSlotsInHour> sums_{};
  int count_ = 0;
  Kind kind_;
  double least_watts_ = 0;
  double most_watts_ = 0;
};

/// Evens out a gauge's values, or a counter's rises, among neighbours of one phase and length.
void even_out(Series& series, bool is_counter, const Phases& phases) {
  const auto amount = [&](std::size_t index) {
    return is_counter ? series[index + 1].value - series[index].value : series[index].value;
  };
  const auto run_of = [&](std::size_t index) {
    const int slots = series[index + 1].slot() - series[index].slot();
    const bool is_even = slots <= kLongestGapSlots && (!is_counter || amount(index) > 0);
    return std::pair{is_even ? phases.between(series[index], series[index + 1]) : 0, slots};
  };
  // The last point holds into the next hour, so it stays.
  for (std::size_t first = 0, end = 0; first + 1 < series.size(); first = end) {
    const std::pair run = run_of(first);
    std::int64_t total = amount(first);
    for (end = first + 1; run.first != 0 && end + 1 < series.size() && run_of(end) == run; ++end) {
      total += amount(end);
    }
    for (std::size_t index = first; index < end; ++index) {
      const std::int64_t part = total / static_cast<std::int64_t>(end - index);
      total -= part;
      series[is_counter ? index + 1 : index].value = (is_counter ? series[index].value : 0) + part;
    }
  }
}

}  // namespace

NodeHour thinned(const Neighbourhood& samples, std::span<const Hold> holds) {
  NodeHour thin = *samples.hour;
  std::vector<Phases> phases(thin.gpus.size());
  join(samples, holds, kWholeHour, [&](const Piece& piece) { phases[piece.position].add(piece); });
  for (auto its = phases.begin(); auto& [gpu, all] : thin.gpus) {
    for (const Reading reading : all_values<Reading>()) {
      Series by_slot;
      for (std::span<const Point> rest = all[reading]; !rest.empty();) {
        by_slot.push_back(take_slot(rest, reading));
      }
      if (!is_label(reading)) {
        even_out(by_slot, reading == Reading::kEnergy, *its);
      }
      all[reading] = std::move(by_slot);
    }
    ++its;
  }
  // Where energy came now from a counter and now from a gauge, evening out each can change it.
  join({samples.before, &thin, samples.after}, holds, kWholeHour,
       [&](const Piece& piece) { phases[piece.position].subtract(piece); });
  for (auto its = phases.begin(); auto& [gpu, all] : thin.gpus) {
    if (!(its++)->is_balanced()) {
      all = samples.hour->gpus.at(gpu);
    }
  }
  return thin;
}

NodeHour without_repeats(NodeHour added, const NodeHour& kept) {
  for (auto& [gpu, all] : added.gpus) {
    if (const auto known = kept.gpus.find(gpu); known != kept.gpus.end()) {
      for (const Reading reading : all_values<Reading>()) {
        std::erase_if(all[reading], [&](Point point) {
          return std::ranges::binary_search(known->second[reading], point.slot(), {}, &Point::slot);
        });
      }
    }
  }
  return added;
}

}  // namespace fleetpulse::activity
