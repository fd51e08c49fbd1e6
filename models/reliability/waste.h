#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "models/reliability/cause.h"
#include "models/site.h"

namespace fleetpulse::reliability {

/// What some interruptions cost.
struct Waste {
  double recovery_gpu_hours = 0;
  double lost_gpu_hours = 0;
  double degraded_gpu_hours = 0;
  double startup_gpu_hours = 0;
  double estimated_gpu_hours = 0;  ///< Assumed loss of jobs that report no progress.
  std::optional<double> money;     ///< Of the hardware that has a price.
  double unpriced_gpu_hours = 0;

  double gpu_hours() const {
    return recovery_gpu_hours + lost_gpu_hours + degraded_gpu_hours + startup_gpu_hours +
           estimated_gpu_hours;
  }
  /// Sets `money` if the hardware had a price at `time`, and otherwise `unpriced_gpu_hours`.
  void price(const Site& site, std::string_view cluster, std::string_view hardware, Time time);
  Waste& operator+=(const Waste& other);
};

/// What an interruption is assumed to cost a job that reports no progress: a start-up and half a
/// checkpoint interval, but no more than the time that the attempt `ran`.
double assumed_loss_gpu_hours(double gpus, Duration ran, const Rules& rules);

/// The incidents of one cause.
struct CauseCost {
  Cause cause = Cause::kUnknown;
  std::int64_t incidents = 0;
  std::int64_t interruptions = 0;
  Waste waste;

  /// Also copies the cause of `other`.
  CauseCost& operator+=(const CauseCost& other);
};

}  // namespace fleetpulse::reliability
