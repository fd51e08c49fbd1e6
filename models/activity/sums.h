#pragma once

#include <array>
#include <cstdint>

#include "base/enum_names.h"

namespace fleetpulse::activity {

/// What is added up over GPUs and time. Those that end in `S` are GPU-seconds, and the others but
/// energy are a reading times GPU-seconds. The values are stored.
enum class Sum : std::uint8_t {
  kSampledS,  ///< With a known utilisation.
  kIdleS,
  kPeggedS,  ///< At nearly 100%, as both training and a stuck collective are.
  kUtil,
  kMeteredS,  ///< With a known energy.
  kJoules,
  kIdleJoules,
  kBusyWattsS,  ///< These four are of GPUs that are not idle.
  kBusyWatts,
  kBusyTensorS,
  kBusyTensor,
};

}  // namespace fleetpulse::activity

template <>
inline constexpr auto fleetpulse::kNames<fleetpulse::activity::Sum> =
    names("sampled_s", "idle_s", "pegged_s", "util", "metered_s", "joules", "idle_joules",
          "busy_watts_s", "busy_watts", "busy_tensor_s", "busy_tensor");

namespace fleetpulse::activity {

/// Integers, so that subtracting takes samples back exactly.
struct Sums : EnumMap<Sum, std::int64_t> {
  std::int64_t busy_s() const { return (*this)[Sum::kSampledS] - (*this)[Sum::kIdleS]; }
  bool empty() const { return (*this)[Sum::kSampledS] == 0 && (*this)[Sum::kMeteredS] == 0; }

  /// `total` for each of `seconds`, or 0 if there are none.
  double mean(Sum total, Sum seconds) const {
    return (*this)[seconds] > 0
               ? static_cast<double>((*this)[total]) / static_cast<double>((*this)[seconds])
               : 0;
  }

  void add(const Sums& other, std::int64_t sign = 1) {
    for (std::size_t index = 0; index < values.size(); ++index) {
      values[index] += sign * other.values[index];
    }
  }
};

/// The sums of each minute of an hour.
using Minutes = std::array<Sums, 60>;

}  // namespace fleetpulse::activity
