#pragma once

#include <cstdint>
#include <optional>

namespace fleetpulse::reliability {

/// Mean GPU time between interruptions, with its 95% interval. With no interruption only `low`
/// exists, and with no GPU time nothing does.
struct Mtbi {
  std::optional<double> gpu_hours;
  std::optional<double> low_gpu_hours;
  std::optional<double> high_gpu_hours;
};

Mtbi mtbi(double allocated_gpu_hours, std::int64_t interruptions);

/// Interruptions that 8,192 GPUs would see in a day at this rate.
std::optional<double> interruptions_per_8k_gpu_day(double allocated_gpu_hours,
                                                   std::int64_t interruptions);

}  // namespace fleetpulse::reliability
