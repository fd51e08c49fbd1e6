#include "models/goodput/totals.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace fleetpulse::goodput {
namespace {

constexpr double kMicroGpusPerGpu = 1e6;

std::optional<double> ratio(GpuTime part, GpuTime whole) {
  if (whole <= 0) {
    return std::nullopt;
  }
  return static_cast<double>(part) / static_cast<double>(whole);
}

}  // namespace

GpuTime gpu_time(double gpus, Duration duration) {
  return GpuTime{std::llround(gpus * kMicroGpusPerGpu)} * duration.count();
}

GpuTime share_of(GpuTime whole, double share) {
  if (share <= 0) {
    return 0;
  }
  return share >= 1 ? whole
                    : std::min(whole, static_cast<GpuTime>(static_cast<double>(whole) * share));
}

double to_gpu_hours(GpuTime time) {
  return static_cast<double>(time) / (kMicroGpusPerGpu * static_cast<double>(kHour.count()));
}

bool Totals::is_balanced() const {
  return std::reduce(buckets.values.begin(), buckets.values.end()) == allocated;
}

std::int64_t Totals::interruptions() const {
  return std::reduce(interruptions_by_cause.values.begin(), interruptions_by_cause.values.end());
}

std::optional<double> Totals::goodput() const {
  return ratio(buckets[Bucket::kProductive], allocated - buckets[Bucket::kUnreported]);
}

std::optional<double> Totals::coverage() const {
  return ratio(allocated - buckets[Bucket::kUnreported], allocated);
}

std::optional<double> Totals::estimated_goodput() const {
  return ratio(buckets[Bucket::kProductive] + assumed_productive, allocated);
}

Totals& Totals::operator+=(const Totals& other) {
  allocated += other.allocated;
  for (const Bucket bucket : all_values<Bucket>()) {
    buckets[bucket] += other.buckets[bucket];
  }
  queued += other.queued;
  assumed_productive += other.assumed_productive;
  attempts += other.attempts;
  attempts_without_gpus += other.attempts_without_gpus;
  for (const reliability::Cause cause : all_values<reliability::Cause>()) {
    interruptions_by_cause[cause] += other.interruptions_by_cause[cause];
  }
  infrastructure_interruptions += other.infrastructure_interruptions;
  local_interruptions += other.local_interruptions;
  planned_stops += other.planned_stops;
  return *this;
}

}  // namespace fleetpulse::goodput
