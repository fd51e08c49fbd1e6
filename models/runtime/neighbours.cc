#include "models/runtime/neighbours.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/statistics.h"

namespace fleetpulse::runtime {
namespace {

/// Positions in `Covariates`. Distances and ages are logarithmic.
enum Covariate : std::uint8_t {
  kSameUser,
  kSameNamedUser,
  kSameTeam,
  kSameWorkload,
  kSameModel,
  kSamePlace,
  kSameSettings,
  kSameLimit,
  kSameSize,
  kAlike,
  kLimitDistance,
  kSizeDistance,
  kStepsDistance,
  kAge,
  kSubmissionAge,
  kUserRank,
  kAlikeRank,
  kWorkloadRank,
  kIsLatest,
  kGapDistance,
  kIdleDistance,
  kLastRuntimeDistance,
  kCompleted,
  kFailed,
  kCancelled,
  kAtLimit,
  kOwnCompleted,
  kOwnFailed,
  kOwnAtLimit,
  kLength,
  kScaledByLimit,
  kScaledBySteps,
  kClipped,
  kOutlived,
  kOutlivedByAny,
};
static_assert(kOutlivedByAny + 1 == kCovariateCount);

constexpr double kShortestS = 1;

float flag(bool holds) {
  return holds ? 1 : 0;
}

/// Half the log of one plus `value`, so that like a flag it is about 1 for a difference that
/// matters.
float log_scale(double value) {
  return std::log1p(static_cast<float>(std::max(0.0, value))) / 2;
}

float distance(double one, double other) {
  return one == other ? 0 : std::abs(log_scale(one) - log_scale(other));
}

void add_likeness(const Submission& job, const Submission& other, Covariates& covariates) {
  const auto same_name = [&](Key Submission::* name) {
    return flag(job.*name != 0 && job.*name == other.*name);
  };
  covariates[kSameUser] = flag(job.user == other.user);
  covariates[kSameNamedUser] = same_name(&Submission::user);
  covariates[kSameTeam] = same_name(&Submission::team);
  covariates[kSameWorkload] = same_name(&Submission::workload);
  covariates[kSameModel] = same_name(&Submission::model);
  covariates[kSamePlace] = same_name(&Submission::place);
  covariates[kSameSettings] = same_name(&Submission::settings);
  covariates[kSameLimit] = flag(job.limit_s == other.limit_s);
  covariates[kSameSize] = flag(job.gpus == other.gpus);
  covariates[kAlike] = covariates[kSameUser] * covariates[kSameLimit] * covariates[kSameSize];
  covariates[kLimitDistance] = distance(job.limit_s.value_or(0), other.limit_s.value_or(0));
  covariates[kSizeDistance] = distance(job.gpus, other.gpus);
  covariates[kStepsDistance] = distance(job.total_steps.value_or(0), other.total_steps.value_or(0));
  covariates[kGapDistance] = log_scale(std::abs(job.log_gap - other.log_gap));
  covariates[kIdleDistance] = log_scale(std::abs(job.log_idle - other.log_idle));
  covariates[kLastRuntimeDistance] =
      log_scale(std::abs(job.log_last_runtime - other.log_last_runtime));
}

Covariates covariates_of(const Submission& job, const SimilarAttempt& similar,
                         int newer_of_workload) {
  const Record& record = *similar.record;
  Covariates covariates{};
  add_likeness(job, record.submission, covariates);
  const float own = covariates[kSameUser];
  covariates[kAge] = log_scale(to_seconds(job.time - record.ended));
  covariates[kSubmissionAge] = log_scale(std::abs(to_seconds(job.time - record.submission.time)));
  covariates[kUserRank] = own * log_scale(similar.newer_of_user);
  covariates[kAlikeRank] = covariates[kAlike] * log_scale(similar.newer_alike);
  covariates[kWorkloadRank] = covariates[kSameWorkload] * log_scale(newer_of_workload);
  covariates[kIsLatest] = own * flag(similar.newer_of_user == 0);
  covariates[kCompleted] = flag(record.state == EndState::kCompleted);
  covariates[kFailed] = flag(record.state == EndState::kFailed || record.state == EndState::kOom);
  covariates[kCancelled] = flag(record.state == EndState::kCancelled);
  covariates[kAtLimit] = flag(record.state == EndState::kTimeout);
  covariates[kOwnCompleted] = covariates[kAlike] * covariates[kCompleted];
  covariates[kOwnFailed] = covariates[kAlike] * covariates[kFailed];
  covariates[kOwnAtLimit] = covariates[kAlike] * covariates[kAtLimit];
  return covariates;
}

/// The record's runtime times `scale`, cut off at the job's limit.
Neighbour scaled_neighbour(const Record& record, double scale, const Submission& job,
                           const Covariates& covariates) {
  const double work_s = std::max(kShortestS, record.runtime_s * scale);
  Neighbour neighbour{.runtime_s = work_s,
                      .work_s = work_s,
                      .work_is_lower_bound = !record.is_uncensored,
                      .covariates = covariates};
  if (!job.limit_s) {
    return neighbour;
  }
  // Schedulers take a while to stop a job, so the time on the machine can exceed the limit.
  const double overrun_s =
      std::max(0.0, record.runtime_s - record.submission.limit_s.value_or(record.runtime_s));
  const bool timed_out = record.state == EndState::kTimeout;
  neighbour.runtime_s = std::min(work_s, *job.limit_s + overrun_s);
  neighbour.hits_limit = timed_out || (work_s > *job.limit_s + overrun_s);
  neighbour.covariates[kClipped] = flag(neighbour.hits_limit && !timed_out);
  return neighbour;
}

/// A record gives one neighbour as it is, and a scaled one each if its steps or its limit differ.
void add_neighbours(const SimilarAttempt& similar, const Submission& job,
                    const Covariates& covariates, std::vector<Neighbour>& neighbours) {
  const Record& record = *similar.record;
  // A job that was stopped at its limit may well have been stopped there on faster hardware too.
  const double ratio = record.state == EndState::kTimeout ? std::max(1.0, similar.hardware_ratio)
                                                          : similar.hardware_ratio;
  const auto add_scaled = [&](std::optional<double> Submission::* size, Covariate covariate) {
    const std::optional<double>& wanted = job.*size;
    const std::optional<double>& had = record.submission.*size;
    if (wanted && had && *wanted != *had) {
      neighbours.push_back(scaled_neighbour(record, ratio * *wanted / *had, job, covariates));
      neighbours.back().covariates[covariate] = 1;
    }
  };
  add_scaled(&Submission::limit_s, kScaledByLimit);
  add_scaled(&Submission::total_steps, kScaledBySteps);
  // Being stopped at a shorter limit says nothing of where the job would have ended.
  const auto& earlier_limit_s = record.submission.limit_s;
  if (record.state != EndState::kTimeout || !earlier_limit_s || !(job.limit_s > earlier_limit_s)) {
    neighbours.push_back(scaled_neighbour(record, ratio, job, covariates));
  }
}

}  // namespace

std::vector<Neighbour> neighbours_of(const Submission& job, const History& history, Time now) {
  const std::vector<SimilarAttempt> attempts = history.similar_to(job);
  std::vector<Neighbour> neighbours;
  neighbours.reserve(2 * attempts.size());
  int newer_of_workload = 0;
  bool has_own_runs = false;
  for (const SimilarAttempt& similar : attempts) {
    const Covariates covariates = covariates_of(job, similar, newer_of_workload);
    newer_of_workload += covariates[kSameWorkload] > 0 ? 1 : 0;
    has_own_runs |= covariates[job.workload != 0 ? kSameWorkload : kSameModel] > 0;
    add_neighbours(similar, job, covariates, neighbours);
  }
  const std::vector<double> running_s = history.running_alike_s(job, now);
  for (Neighbour& neighbour : neighbours) {
    const auto outlived = static_cast<float>(std::ranges::count_if(
        running_s, [&](double elapsed_s) { return elapsed_s > neighbour.runtime_s; }));
    // A workload's runs weigh the same whatever hardware is asked about. Its runtimes then differ
    // by the ratio of its whole history, and not by the luck of the last few runs on each type.
    neighbour.covariates[kSamePlace] *= flag(!has_own_runs);
    neighbour.covariates[kOutlived] = log_scale(outlived);
    neighbour.covariates[kOutlivedByAny] = flag(outlived > 0);
    neighbour.covariates[kLength] = log_scale(neighbour.runtime_s);
  }
  std::ranges::sort(neighbours, {}, &Neighbour::runtime_s);
  return neighbours;
}

// The initial coefficients favour the recent attempts that share most with the job.
NeighbourWeights::NeighbourWeights() {
  for (const Covariate covariate : {kSameTeam, kSameModel, kSamePlace, kSameSettings, kSameLimit,
                                    kSameSize, kAlike, kScaledBySteps}) {
    coefficients_[covariate] = 1;
  }
  for (const Covariate covariate : {kLimitDistance, kSizeDistance, kStepsDistance, kUserRank,
                                    kAlikeRank, kWorkloadRank, kOutlived}) {
    coefficients_[covariate] = -1;
  }
  coefficients_[kSameUser] = 3;
  coefficients_[kSameWorkload] = 5;
}

void NeighbourWeights::weigh(std::span<Neighbour> neighbours) const {
  double greatest = -HUGE_VAL;
  for (Neighbour& neighbour : neighbours) {
    neighbour.weight = std::transform_reduce(coefficients_.begin(), coefficients_.end(),
                                             neighbour.covariates.begin(), 0.0F);
    greatest = std::max(greatest, neighbour.weight);
  }
  double total = 0;
  for (Neighbour& neighbour : neighbours) {
    total += neighbour.weight = std::exp(neighbour.weight - greatest);
  }
  for (Neighbour& neighbour : neighbours) {
    neighbour.weight /= total;
  }
}

// One AdaGrad step up the log-likelihood of a kernel density. Old gradients decay, so that the
// weights keep adapting to the fleet.
void NeighbourWeights::learn(std::span<Neighbour> neighbours, double runtime_s) {
  constexpr float kStep = 0.15F;
  constexpr float kDecay = 0.9995F;
  constexpr double kUnexplained = 1e-3;  // Limits the step for an outcome far from all neighbours.
  const auto closeness = [&](const Neighbour& neighbour) {
    return kUnexplained + square(accuracy(neighbour.runtime_s, runtime_s));
  };
  weigh(neighbours);
  double likelihood = 0;
  for (const Neighbour& neighbour : neighbours) {
    likelihood += neighbour.weight * closeness(neighbour);
  }
  Covariates gradient{};
  for (const Neighbour& neighbour : neighbours) {
    const auto residual =
        static_cast<float>(neighbour.weight * (closeness(neighbour) / likelihood - 1));
    for (std::size_t covariate = 0; covariate < kCovariateCount; ++covariate) {
      gradient[covariate] += residual * neighbour.covariates[covariate];
    }
  }
  for (std::size_t covariate = 0; covariate < kCovariateCount; ++covariate) {
    float& squared = squared_gradients_[covariate];
    squared = kDecay * squared + gradient[covariate] * gradient[covariate];
    coefficients_[covariate] += kStep * gradient[covariate] / std::sqrt(1 + squared);
  }
}

double accuracy(double predicted_s, double actual_s) {
  return predicted_s == actual_s
             ? 1
             : std::min(predicted_s, actual_s) / std::max(predicted_s, actual_s);
}

}  // namespace fleetpulse::runtime
