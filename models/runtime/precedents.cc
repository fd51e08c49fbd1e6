#include "models/runtime/precedents.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "models/learning/statistics.h"

namespace fleetpulse::runtime {
namespace {

using learning::square;

/// Positions in `Traits`. Distances and ages are logarithmic.
enum Trait : std::uint8_t {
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
static_assert(kOutlivedByAny + 1 == kTraitCount);

constexpr double kShortestS = 1;

float flag(bool holds) {
  return holds ? 1 : 0;
}

/// Halved, so that like a flag it is about 1 for a difference that matters.
float log_scale(double value) {
  return std::log1p(static_cast<float>(std::max(0.0, value))) / 2;
}

float distance(double one, double other) {
  return one == other ? 0 : std::abs(log_scale(one) - log_scale(other));
}

void add_likeness(const Submission& job, const Submission& other, Traits& traits) {
  const auto same_name = [&](Key Submission::* name) {
    return flag(job.*name != 0 && job.*name == other.*name);
  };
  traits[kSameUser] = flag(job.user == other.user);
  traits[kSameNamedUser] = same_name(&Submission::user);
  traits[kSameTeam] = same_name(&Submission::team);
  traits[kSameWorkload] = same_name(&Submission::workload);
  traits[kSameModel] = same_name(&Submission::model);
  traits[kSamePlace] = same_name(&Submission::place);
  traits[kSameSettings] = same_name(&Submission::settings);
  traits[kSameLimit] = flag(job.limit_s == other.limit_s);
  traits[kSameSize] = flag(job.gpus == other.gpus);
  traits[kAlike] = traits[kSameUser] * traits[kSameLimit] * traits[kSameSize];
  traits[kLimitDistance] = distance(job.limit_s.value_or(0), other.limit_s.value_or(0));
  traits[kSizeDistance] = distance(job.gpus, other.gpus);
  traits[kStepsDistance] = distance(job.total_steps.value_or(0), other.total_steps.value_or(0));
  traits[kGapDistance] = log_scale(std::abs(job.log_gap - other.log_gap));
  traits[kIdleDistance] = log_scale(std::abs(job.log_idle - other.log_idle));
  traits[kLastRuntimeDistance] = log_scale(std::abs(job.log_last_runtime - other.log_last_runtime));
}

Traits traits_of(const Submission& job, const Relative& relative, int newer_of_workload) {
  const Record& record = *relative.record;
  Traits traits{};
  add_likeness(job, record.submission, traits);
  const float own = traits[kSameUser];
  traits[kAge] = log_scale(to_seconds(job.time - record.ended));
  traits[kSubmissionAge] = log_scale(std::abs(to_seconds(job.time - record.submission.time)));
  traits[kUserRank] = own * log_scale(relative.newer_of_user);
  traits[kAlikeRank] = traits[kAlike] * log_scale(relative.newer_alike);
  traits[kWorkloadRank] = traits[kSameWorkload] * log_scale(newer_of_workload);
  traits[kIsLatest] = own * flag(relative.newer_of_user == 0);
  traits[kCompleted] = flag(record.state == EndState::kCompleted);
  traits[kFailed] = flag(record.state == EndState::kFailed || record.state == EndState::kOom);
  traits[kCancelled] = flag(record.state == EndState::kCancelled);
  traits[kAtLimit] = flag(record.state == EndState::kTimeout);
  traits[kOwnCompleted] = traits[kAlike] * traits[kCompleted];
  traits[kOwnFailed] = traits[kAlike] * traits[kFailed];
  traits[kOwnAtLimit] = traits[kAlike] * traits[kAtLimit];
  return traits;
}

/// The record's runtime times `scale`, cut off at the job's limit.
Precedent carry_over(const Record& record, double scale, const Submission& job,
                     const Traits& traits) {
  const double work_s = std::max(kShortestS, record.runtime_s * scale);
  Precedent precedent{.runtime_s = work_s,
                      .work_s = work_s,
                      .work_is_lower_bound = !record.ran_its_course,
                      .traits = traits};
  if (!job.limit_s) {
    return precedent;
  }
  // Schedulers take a while to stop a job, so the time on the machine can exceed the limit.
  const double overrun_s =
      std::max(0.0, record.runtime_s - record.submission.limit_s.value_or(record.runtime_s));
  const bool timed_out = record.state == EndState::kTimeout;
  precedent.runtime_s = std::min(work_s, *job.limit_s + overrun_s);
  precedent.hits_limit = timed_out || (work_s > *job.limit_s + overrun_s);
  precedent.traits[kClipped] = flag(precedent.hits_limit && !timed_out);
  return precedent;
}

/// A record speaks as it is, and again in proportion where the steps or the limits differ.
void add_precedents(const Record& record, const Submission& job, const Traits& traits,
                    std::vector<Precedent>& precedents) {
  const auto add_scaled = [&](std::optional<double> Submission::* size, Trait trait) {
    const std::optional<double>& wanted = job.*size;
    const std::optional<double>& had = record.submission.*size;
    if (wanted && had && *wanted != *had) {
      precedents.push_back(carry_over(record, *wanted / *had, job, traits));
      precedents.back().traits[trait] = 1;
    }
  };
  add_scaled(&Submission::limit_s, kScaledByLimit);
  add_scaled(&Submission::total_steps, kScaledBySteps);
  // Being stopped at a shorter limit says nothing of where the job would have ended.
  const auto& earlier_limit_s = record.submission.limit_s;
  if (record.state != EndState::kTimeout || !earlier_limit_s || !(job.limit_s > earlier_limit_s)) {
    precedents.push_back(carry_over(record, 1, job, traits));
  }
}

}  // namespace

std::vector<Precedent> precedents_of(const Submission& job, const History& history, Time now) {
  const std::vector<Relative> relatives = history.relatives_of(job);
  std::vector<Precedent> precedents;
  precedents.reserve(2 * relatives.size());
  int newer_of_workload = 0;
  for (const Relative& relative : relatives) {
    const Traits traits = traits_of(job, relative, newer_of_workload);
    newer_of_workload += traits[kSameWorkload] > 0 ? 1 : 0;
    add_precedents(*relative.record, job, traits, precedents);
  }
  const std::vector<double> running_s = history.running_alike_s(job, now);
  for (Precedent& precedent : precedents) {
    const auto outlived = static_cast<float>(std::ranges::count_if(
        running_s, [&](double elapsed_s) { return elapsed_s > precedent.runtime_s; }));
    precedent.traits[kOutlived] = log_scale(outlived);
    precedent.traits[kOutlivedByAny] = flag(outlived > 0);
    precedent.traits[kLength] = log_scale(precedent.runtime_s);
  }
  std::ranges::sort(precedents, {}, &Precedent::runtime_s);
  return precedents;
}

// Before any outcome: a job is like the recent ones that it shares the most with.
Credence::Credence() {
  for (const Trait trait : {kSameTeam, kSameModel, kSamePlace, kSameSettings, kSameLimit, kSameSize,
                            kAlike, kScaledBySteps}) {
    coefficients_[trait] = 1;
  }
  for (const Trait trait : {kLimitDistance, kSizeDistance, kStepsDistance, kUserRank, kAlikeRank,
                            kWorkloadRank, kOutlived}) {
    coefficients_[trait] = -1;
  }
  coefficients_[kSameUser] = 3;
  coefficients_[kSameWorkload] = 5;
}

void Credence::weigh(std::span<Precedent> precedents) const {
  double greatest = -HUGE_VAL;
  for (Precedent& precedent : precedents) {
    precedent.weight = std::transform_reduce(coefficients_.begin(), coefficients_.end(),
                                             precedent.traits.begin(), 0.0F);
    greatest = std::max(greatest, precedent.weight);
  }
  double total = 0;
  for (Precedent& precedent : precedents) {
    total += precedent.weight = std::exp(precedent.weight - greatest);
  }
  for (Precedent& precedent : precedents) {
    precedent.weight /= total;
  }
}

// One AdaGrad step up the log-likelihood of a kernel density. Old gradients fade, so that it never
// stops following the fleet.
void Credence::learn(std::span<Precedent> precedents, double runtime_s) {
  constexpr float kStep = 0.2F;
  constexpr float kMemory = 0.9995F;
  constexpr double kUnexplained = 1e-3;  // Keeps an outcome without precedent from teaching much.
  const auto closeness = [&](const Precedent& precedent) {
    return kUnexplained + square(square(accuracy(precedent.runtime_s, runtime_s)));
  };
  weigh(precedents);
  double likelihood = 0;
  for (const Precedent& precedent : precedents) {
    likelihood += precedent.weight * closeness(precedent);
  }
  Traits gradient{};
  for (const Precedent& precedent : precedents) {
    const auto pull =
        static_cast<float>(precedent.weight * (closeness(precedent) / likelihood - 1));
    for (std::size_t trait = 0; trait < kTraitCount; ++trait) {
      gradient[trait] += pull * precedent.traits[trait];
    }
  }
  for (std::size_t trait = 0; trait < kTraitCount; ++trait) {
    float& squared = squared_gradients_[trait];
    squared = kMemory * squared + gradient[trait] * gradient[trait];
    coefficients_[trait] += kStep * gradient[trait] / std::sqrt(1 + squared);
  }
}

double accuracy(double predicted_s, double actual_s) {
  return predicted_s == actual_s
             ? 1
             : std::min(predicted_s, actual_s) / std::max(predicted_s, actual_s);
}

}  // namespace fleetpulse::runtime
