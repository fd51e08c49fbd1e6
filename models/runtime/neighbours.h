#pragma once

#include <array>
#include <cstddef>
#include <span>
#include <vector>

#include "models/runtime/history.h"

namespace fleetpulse::runtime {

inline constexpr std::size_t kCovariateCount = 35;
/// How a neighbour resembles the new job, how recent it is, and how it ended.
using Covariates = std::array<float, kCovariateCount>;

/// An earlier attempt, with its runtime adapted to a new job. A prediction is a weighted quantile
/// of the job's neighbours.
struct Neighbour {
  double runtime_s = 0;  ///< On the machine, under the new job's limit.
  double work_s = 0;     ///< Without any limit.
  bool work_is_lower_bound = false;
  bool hits_limit = false;
  double weight = 0;  ///< The weights of a job's neighbours sum to 1.
  Covariates covariates{};
};

/// The job's neighbours, shortest first and not yet weighted. Empty if no attempt has ended.
std::vector<Neighbour> neighbours_of(const Submission& job, const History& history, Time now);

/// Weights neighbours by a softmax over their covariates. It is fitted online, one outcome at a
/// time, to put weight on the neighbours that were near the outcome.
class NeighbourWeights {
 public:
  NeighbourWeights();

  void weigh(std::span<Neighbour> neighbours) const;
  void learn(std::span<Neighbour> neighbours, double runtime_s);

 private:
  Covariates coefficients_{};
  Covariates squared_gradients_{};
};

/// The lesser over the greater: 1 for a perfect prediction.
double accuracy(double predicted_s, double actual_s);

}  // namespace fleetpulse::runtime
