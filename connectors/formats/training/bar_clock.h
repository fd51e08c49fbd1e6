#pragma once

#include <optional>

#include "connectors/formats/training/trainer_line.h"
#include "connectors/formats/training/values.h"

namespace fleetpulse::formats {

/// Turns the redraws of one progress bar into progress. A bar shows only how long it has run, so an
/// undated one is taken to have begun at the last date before it.
class BarClock {
 public:
  /// The bar shows that `step` steps are done.
  void advance(const TrainerLine& line, const ProgressBar& bar, double step);

 private:
  std::optional<Time> began_;
  std::optional<Duration> elapsed_;  ///< At the last step that was sent.
};

}  // namespace fleetpulse::formats
