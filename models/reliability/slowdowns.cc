#include "models/reliability/slowdowns.h"

#include "base/statistics.h"

namespace fleetpulse::reliability {

std::optional<Slowdown> slowdown_of(double pace, std::optional<double> usual_pace,
                                    std::optional<double> speed_ratio_in_workload) {
  if (usual_pace && *usual_pace / pace < kSlowBelow) {
    return Slowdown{*usual_pace / pace, RateBasis::kOwn};
  }
  if (speed_ratio_in_workload && *speed_ratio_in_workload < kSlowBelow) {
    return Slowdown{*speed_ratio_in_workload, RateBasis::kWorkload};
  }
  return std::nullopt;
}

bool may_have_slowed(double pace, std::optional<double> mean_pace) {
  constexpr double kSuspectBelow = 0.97;
  return !mean_pace || *mean_pace / pace < kSuspectBelow;
}

void WorkloadRates::add(std::string_view job, const Descriptors& descriptors, double throughput) {
  if (throughput > 0) {
    std::vector<double>& known = throughputs_[key_of(job, descriptors)];
    if (known.size() < kValuesForUsualSpeed) {
      known.push_back(throughput);
    }
  }
}

std::optional<double> WorkloadRates::speed_ratio(std::string_view job,
                                                 const Descriptors& descriptors,
                                                 std::optional<double> throughput) const {
  constexpr std::size_t kLeastAttempts = 3;
  if (!throughput || throughputs_.empty()) {
    return std::nullopt;
  }
  const auto known = throughputs_.find(key_of(job, descriptors));
  const std::optional usual =
      known == throughputs_.end() ? std::nullopt : percentile(known->second, 0.5, kLeastAttempts);
  return usual ? std::optional{*throughput / *usual} : std::nullopt;
}

WorkloadRates::Key WorkloadRates::key_of(std::string_view job,
                                         const Descriptors& descriptors) const {
  return {descriptors.workload.empty() ? std::string{job} : descriptors.workload,
          fold_case(catalog_.canonical(descriptors.hardware)),
          descriptors.model,
          descriptors.unit.empty() ? std::string{kDefaultUnit} : descriptors.unit,
          {descriptors.gpus, descriptors.batch_size, descriptors.seq_len}};
}

}  // namespace fleetpulse::reliability
