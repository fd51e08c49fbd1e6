#include "models/reliability/waste.h"

#include <algorithm>

#include "models/cost/prices.h"

namespace fleetpulse::reliability {

void Waste::price(const Site& site, std::string_view cluster, std::string_view hardware,
                  Time time) {
  if (const std::optional per_gpu_hour = cost::price_at(site, cluster, hardware, time)) {
    money = gpu_hours() * *per_gpu_hour;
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
