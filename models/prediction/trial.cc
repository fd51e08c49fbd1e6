#include "models/prediction/trial.h"

#include <algorithm>
#include <cmath>

#include "base/invariant.h"
#include "base/statistics.h"

namespace fleetpulse::prediction {

std::size_t trial_size(std::size_t unseen) {
  constexpr std::size_t kMaxTrialRows = 2000;
  return unseen / 2 < kMinTrialRows ? 0 : std::min(unseen / 2, kMaxTrialRows);
}

Trial compare_errors(std::span<const double> challenger, std::span<const double> incumbent) {
  invariant(!challenger.empty() && challenger.size() == incumbent.size(),
            "a trial scores both models on the same rows");
  constexpr double kNegligible = 0.002;
  double sum = 0;
  double squares = 0;
  for (std::size_t index = 0; index < challenger.size(); ++index) {
    // Errors are capped, so that no one row decides the trial.
    const double difference = std::min(1.0, challenger[index]) - std::min(1.0, incumbent[index]);
    sum += difference;
    squares += square(difference);
  }
  const auto count = static_cast<double>(challenger.size());
  const double variance = std::max(0.0, squares / count - square(sum / count));
  return {challenger.size(), median({challenger.begin(), challenger.end()}),
          median({incumbent.begin(), incumbent.end()}),
          sum / count > std::max(kNegligible, 2 * std::sqrt(variance / count))};
}

}  // namespace fleetpulse::prediction
