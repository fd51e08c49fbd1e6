#include "models/throughput/learner.h"

#include <algorithm>
#include <span>

namespace fleetpulse::throughput {

void Learner::add(const Sample& attempt) {
  if (attempt.is_informative()) {
    history_.add(make_run(attempt, catalog_));
  }
  if (is_usable(attempt)) {
    measured_.push_back(attempt);
  }
}

void Learner::train_if_due() {
  if (const std::size_t rows = measured_.size(); rows >= next_training_) {
    model_ = train(std::span{measured_}.last(std::min(rows, kMaxTrainingRows)), catalog_, {},
                   intervals_);
    next_training_ = rows + std::min(rows, kMaxTrainingRows) / 2;
  }
}

}  // namespace fleetpulse::throughput
