#include "models/throughput/live_scores.h"

#include <algorithm>

#include "models/prediction/life_cycle.h"

namespace fleetpulse::throughput {

void LiveScores::add(const Sample& attempt, const Evaluation& evaluation) {
  const Outcome& outcome = evaluation.outcome;
  using learning::combine;
  using learning::key_of;
  const Time start = attempt.time - attempt.ran;
  const Key key = combine(combine(key_of(attempt.cluster), key_of(attempt.job)),
                          key_of(to_seconds(start.time_since_epoch())));
  if (const auto known = std::ranges::find(attempts_, key); known != attempts_.end()) {
    outcomes_[static_cast<std::size_t>(known - attempts_.begin())] = outcome;
    return;
  }
  if (attempts_.size() == prediction::kLiveOutcomes) {
    attempts_.erase(attempts_.begin());
    outcomes_.erase(outcomes_.begin());
  }
  attempts_.push_back(key);
  outcomes_.push_back(outcome);
  if (evaluation.miss) {
    misses_.add(*evaluation.miss);
  }
}

bool LiveScores::has_drifted() const {
  constexpr int kWindow = 100;
  int intervals = 0;
  int hits = 0;
  for (auto each = outcomes_.rbegin(); each != outcomes_.rend() && intervals < kWindow; ++each) {
    intervals += each->error ? 1 : 0;
    hits += each->in_interval ? 1 : 0;
  }
  return intervals == kWindow && hits < kWindow / 2;
}

}  // namespace fleetpulse::throughput
