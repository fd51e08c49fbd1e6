#pragma once

// What is kept of GPU samples: for each GPU and reading, one value in each second, rounded to a
// whole unit. Each value kept is the greatest of a total order, so what is kept depends only on the
// set of samples, however they were split, ordered or repeated.

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "base/enum_names.h"
#include "events/gpu_sample.h"

namespace fleetpulse::activity {

inline constexpr int kSlotSeconds = 30;
inline constexpr int kSlotsInHour = 120;
/// A GPU is idle below this utilisation.
inline constexpr int kIdleBelowPercent = 5;
inline constexpr std::int64_t kJoulesPerEnergyUnit = 100;
/// Of more GPUs than this on one node, those whose names sort first are kept.
inline constexpr std::size_t kMaxGpusOnNode = 256;

/// In percent, percent, percent, MiB, watts and `kJoulesPerEnergyUnit`. The values of the last two
/// are positions in `NodeHour::labels`.
enum class Reading : std::uint8_t {
  kUtil,
  kSmActive,
  kTensorActive,
  kMemory,
  kWatts,
  kEnergy,
  kJob,
  kPod,
};

}  // namespace fleetpulse::activity

template <>
inline constexpr auto fleetpulse::kNames<fleetpulse::activity::Reading> =
    names("util", "sm_active", "tensor_active", "memory", "watts", "energy", "job", "pod");

namespace fleetpulse::activity {

constexpr bool is_label(Reading reading) {
  return reading >= Reading::kJob;
}

struct Point {
  int second = 0;  ///< Of the hour.
  std::int64_t value = 0;

  int slot() const { return second / kSlotSeconds; }
  bool operator==(const Point&) const = default;
};

/// In time order, with at most one point in a second.
using Series = std::vector<Point>;
using GpuSeries = EnumMap<Reading, Series>;

/// The slots [from, to) of an hour.
struct SlotRange {
  int from = kSlotsInHour;
  int to = 0;

  bool empty() const { return to <= from; }
  void include(SlotRange other);
};
inline constexpr SlotRange kWholeHour{0, kSlotsInHour};

/// One node's samples within one clock hour.
struct NodeHour {
  std::map<std::string, GpuSeries, std::less<>> gpus;
  /// Names of jobs and pods. Where samples of one second disagree, as on a GPU that is shared, the
  /// label is two names with a NUL between them.
  std::vector<std::string> labels;
  std::string hardware;

  /// `sample` is of this node and hour.
  void add(const GpuSample& sample);
  /// Returns the changed points' slots, from the point before each, which may be an earlier hour's.
  SlotRange add(const NodeHour& other);
  /// Drops the points whose second is in [from, to).
  void erase(int from, int to);

  /// Samples that give the same points when they are added to an empty hour.
  std::vector<GpuSample> samples(const std::string& node, Time hour) const;

  /// Sorts the labels and drops those that no point has, so that equal hours are stored alike.
  void tidy_labels();

 private:
  /// Null if the node has too many GPUs to keep this one.
  GpuSeries* series_of(std::string_view gpu);
  std::int64_t label_for(std::string_view name);
  bool put(Series& series, Reading reading, Point point);
};

inline bool is_shared(std::string_view label) {
  return label.find('\0') != std::string_view::npos;
}

}  // namespace fleetpulse::activity
