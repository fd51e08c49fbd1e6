#include "models/reliability/waste.h"

#include <algorithm>

namespace fleetpulse::reliability {

void Waste::price(const HardwareCatalog& catalog, std::string_view hardware) {
  const HardwareSpec* const spec = catalog.find(hardware);
  if (spec != nullptr && spec->cost_per_gpu_hour) {
    money = gpu_hours() * *spec->cost_per_gpu_hour;
  } else {
    unpriced_gpu_hours = gpu_hours();
  }
}

Waste& Waste::operator+=(const Waste& other) {
  recovery_gpu_hours += other.recovery_gpu_hours;
  lost_gpu_hours += other.lost_gpu_hours;
  degraded_gpu_hours += other.degraded_gpu_hours;
  startup_gpu_hours += other.startup_gpu_hours;
  estimated_gpu_hours += other.estimated_gpu_hours;
  unpriced_gpu_hours += other.unpriced_gpu_hours;
  if (other.money) {
    money = money.value_or(0) + *other.money;
  }
  return *this;
}

double assumed_loss_gpu_hours(double gpus, Duration ran, const Rules& rules) {
  const Duration assumed = rules.assumed_startup + rules.assumed_checkpoint_interval / 2;
  return gpus * (to_seconds(std::clamp(ran, Duration::zero(), assumed)) / to_seconds(kHour));
}

CauseCost& CauseCost::operator+=(const CauseCost& other) {
  cause = other.cause;
  incidents += other.incidents;
  interruptions += other.interruptions;
  waste += other.waste;
  return *this;
}

}  // namespace fleetpulse::reliability
