#pragma once

#include <array>
#include <cstddef>
#include <span>
#include <vector>

#include "models/runtime/history.h"

namespace fleetpulse::runtime {

inline constexpr std::size_t kTraitCount = 35;
/// How a precedent resembles the new job, how fresh it is, and how it ended.
using Traits = std::array<float, kTraitCount>;

/// What one earlier attempt suggests for a new job.
struct Precedent {
  double runtime_s = 0;  ///< On the machine, under the new job's limit.
  double work_s = 0;     ///< Without any limit.
  bool work_is_lower_bound = false;
  bool hits_limit = false;
  double weight = 0;  ///< The weights of a job's precedents sum to 1.
  Traits traits{};
};

/// Without weights, and shortest first. Empty if no attempt has ended.
std::vector<Precedent> precedents_of(const Submission& job, const History& history, Time now);

/// Learns which precedents to believe: a softmax over their traits, fitted one outcome at a time to
/// put weight near what happened.
class Credence {
 public:
  Credence();

  void weigh(std::span<Precedent> precedents) const;
  void learn(std::span<Precedent> precedents, double runtime_s);

 private:
  Traits coefficients_{};
  Traits squared_gradients_{};
};

/// The lesser over the greater: 1 for a perfect prediction.
double accuracy(double predicted_s, double actual_s);

}  // namespace fleetpulse::runtime
