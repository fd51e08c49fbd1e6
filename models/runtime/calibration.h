#pragma once

#include <map>

namespace fleetpulse::runtime {

/// Jobs of up to 1 GPU are of size class 0, and each further class holds four times as many: up to
/// 4 GPUs, 16, 64 and so on.
int size_class_of(double gpus);

/// A quantile level that is steered until `target` of the outcomes fall at or below the quantile,
/// in the fleet and in each size class (adaptive conformal inference).
class AdaptiveLevel {
 public:
  explicit AdaptiveLevel(double target) : target_(target) {}

  /// Strictly between 0 and 1. `caution` is added to the level's log odds.
  double level(int size_class, double caution = 0) const;
  void learn(int size_class, bool was_covered);

 private:
  /// What is added to the target's log odds. A size class has its own on top of the fleet's.
  struct Offset {
    double log_odds = 0;
    double outcomes = 0;
  };

  double offset_of(int size_class) const;

  double target_;
  Offset fleet_;
  std::map<int, Offset> by_size_;
};

}  // namespace fleetpulse::runtime
