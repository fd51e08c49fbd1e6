#include "models/reliability/goodput_forecast.h"

#include <algorithm>
#include <cmath>

namespace fleetpulse::reliability {
namespace {

// A prior counts for as much as this many interruptions, or hours of one job.
constexpr double kPriorInterruptions = 3;
constexpr double kPriorJobHours = 4;
constexpr double kMaxCostShare = 0.95;

/// The sums from which the forecast's terms are learned.
struct TermSums {
  double job_hours = 0;
  double reported_gpu_hours = 0;
  double productive_gpu_hours = 0;
  double interruptions = 0;
  double cost_gpu_hours = 0;
  double cost_hours = 0;

  void add(const JobGroupTotals& more) {
    job_hours += more.reported_gpu_hours / more.gpus;
    reported_gpu_hours += more.reported_gpu_hours;
    productive_gpu_hours += more.productive_gpu_hours;
    interruptions += more.costed_interruptions;
    cost_gpu_hours += more.cost_gpu_hours;
    cost_hours += more.cost_hours;
  }

  ForecastTerms shrunk_to(const ForecastTerms& prior) const {
    if (reported_gpu_hours <= 0) {
      return prior;
    }
    const double cost_share = std::min(cost_gpu_hours / reported_gpu_hours, kMaxCostShare);
    const double steady =
        std::min(productive_gpu_hours / reported_gpu_hours / (1 - cost_share), 1.);
    // Frequent interruptions overlap, so each is measured as costing less. This factor undoes that.
    const double overlap_factor = cost_share > 0 ? -std::log1p(-cost_share) / cost_share : 1;
    return {
        (steady * job_hours + prior.steady_goodput * kPriorJobHours) / (job_hours + kPriorJobHours),
        (cost_hours * overlap_factor + prior.hours_per_interruption * kPriorInterruptions) /
            (interruptions + kPriorInterruptions)};
  }
};

/// The mean of a gamma posterior for interruptions per GPU-hour.
double shrunk_rate(double interruptions, double gpu_hours, double prior_rate) {
  return (interruptions + kPriorInterruptions) / (gpu_hours + kPriorInterruptions / prior_rate);
}

}  // namespace

ForecastTerms assumed_terms(const Rules& rules) {
  const double interval_s = to_seconds(rules.assumed_checkpoint_interval);
  const double cycle_s = interval_s + to_seconds(rules.assumed_checkpoint_cost);
  return {.steady_goodput = cycle_s > 0 ? interval_s / cycle_s : 1,
          .hours_per_interruption =
              (to_seconds(rules.assumed_startup) + interval_s / 2) / to_seconds(kHour)};
}

double size_band(double gpus) {
  return gpus > 1 ? std::exp2(std::ceil(std::log2(gpus))) : 1;
}

std::string size_band_name(double band) {
  const auto most = static_cast<std::int64_t>(band);
  return (most > 2 ? std::to_string(most / 2 + 1) + "-" : "") + std::to_string(most);
}

GoodputForecast::GoodputForecast(std::span<const JobGroupTotals> groups, ForecastTerms assumed) {
  TermSums all_sizes;
  std::map<double, TermSums> sizes;
  for (const JobGroupTotals& each : groups) {
    for (Record* record : {&fleet_, &by_hardware_[each.hardware],
                           &by_cluster_and_hardware_[{each.cluster, each.hardware}]}) {
      record->gpu_hours += each.gpu_hours;
      record->interruptions += each.interruptions;
    }
    if (each.reported_gpu_hours > 0) {
      all_sizes.add(each);
      sizes[each.gpus].add(each);
    }
  }
  fleet_terms_ = all_sizes.shrunk_to(assumed);
  for (const auto& [gpus, sums] : sizes) {
    terms_by_size_.emplace(gpus, sums.shrunk_to(fleet_terms_));
  }
}

std::optional<double> GoodputForecast::interruptions_per_hour(std::string_view cluster,
                                                              std::string_view canonical_hardware,
                                                              double gpus) const {
  if (fleet_.interruptions <= 0 || fleet_.gpu_hours <= 0 || !(gpus > 0)) {
    return std::nullopt;
  }
  const double fleet_rate = fleet_.interruptions / fleet_.gpu_hours;
  const auto hardware = by_hardware_.find(canonical_hardware);
  if (canonical_hardware.empty() || hardware == by_hardware_.end()) {
    return fleet_rate * gpus;
  }
  const auto pool =
      by_cluster_and_hardware_.find({std::string{cluster}, std::string{canonical_hardware}});
  const Record here = pool == by_cluster_and_hardware_.end() ? Record{} : pool->second;
  const double elsewhere = shrunk_rate(hardware->second.interruptions - here.interruptions,
                                       hardware->second.gpu_hours - here.gpu_hours, fleet_rate);
  return shrunk_rate(here.interruptions, here.gpu_hours, elsewhere) * gpus;
}

std::optional<double> GoodputForecast::expected_goodput(std::string_view cluster,
                                                        std::string_view canonical_hardware,
                                                        double gpus) const {
  const std::optional per_hour = interruptions_per_hour(cluster, canonical_hardware, gpus);
  if (!per_hour) {
    return std::nullopt;
  }
  const ForecastTerms terms = terms_at(gpus);
  return terms.steady_goodput * std::exp(-*per_hour * terms.hours_per_interruption);
}

/// The terms of the nearest size that has been seen.
ForecastTerms GoodputForecast::terms_at(double gpus) const {
  const double band = size_band(gpus);
  if (const auto same = terms_by_size_.find(band); same != terms_by_size_.end()) {
    return same->second;
  }
  const auto nearest = std::ranges::min_element(
      terms_by_size_, {}, [&](const auto& size) { return std::abs(std::log2(size.first / band)); });
  return nearest == terms_by_size_.end() ? fleet_terms_ : nearest->second;
}

}  // namespace fleetpulse::reliability
