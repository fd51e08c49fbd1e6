#pragma once

#include <cstdint>
#include <optional>

#include "base/enum_names.h"

namespace fleetpulse::reliability {

/// Mean GPU time between interruptions, with its 95% interval. With no interruption there is only
/// the lower bound, and with no GPU time all three are absent.
struct Mtbi {
  std::optional<double> gpu_hours;
  std::optional<double> low_gpu_hours;
  std::optional<double> high_gpu_hours;
};

Mtbi mtbi(double allocated_gpu_hours, std::int64_t interruptions);

enum class TargetVerdict : std::uint8_t { kMet, kMissed, kUnclear };

/// `kUnclear` while the 95% interval holds the target. Absent with no GPU time.
std::optional<TargetVerdict> against_target(const Mtbi& mtbi, double target_gpu_hours);

/// Interruptions that 8,192 GPUs would see in a day at this rate.
std::optional<double> interruptions_per_8k_gpu_day(double allocated_gpu_hours,
                                                   std::int64_t interruptions);

}  // namespace fleetpulse::reliability

template <>
inline constexpr auto fleetpulse::kNames<fleetpulse::reliability::TargetVerdict> =
    names("met", "missed", "unclear");
