#pragma once

#include <map>

namespace fleetpulse::runtime {

/// Jobs of up to 1 GPU are of size class 0, and each further class holds four times as many: up to
/// 4 GPUs, 16, 64 and so on.
int size_class_of(double gpus);

/// Times of up to a minute are of length class 0, and each further class is four times as long.
int length_class_of(double seconds);

/// What a job's bounds are calibrated by. All of it is known when they are predicted.
struct Stratum {
  int size_class = 0;
  int length_class = 0;
  double caution = 0;  ///< Added to the log odds of the coverage that the job is promised.
};

/// A quantile level that is steered until `target` of the outcomes fall at or below the quantile,
/// in the fleet and in each class of size and of length (adaptive conformal inference).
class AdaptiveLevel {
 public:
  explicit AdaptiveLevel(double target) : target_(target) {}

  /// Strictly between 0 and 1.
  double level(const Stratum& stratum) const;
  void learn(const Stratum& stratum, bool was_covered);

 private:
  /// What is added to the target's log odds. A job gets the fleet's and those of its two classes.
  struct Offset {
    double log_odds = 0;
    double outcomes = 0;
  };

  double offset_of(const Stratum& stratum) const;
  double target_plus(double log_odds) const;

  double target_;
  Offset fleet_;
  std::map<int, Offset> by_size_;
  std::map<int, Offset> by_length_;
};

}  // namespace fleetpulse::runtime
