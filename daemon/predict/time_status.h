#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

#include "models/inference/scorecard.h"
#include "models/runtime/scorecard.h"

namespace fleetpulse::predict {

struct RuntimeStatus {
  std::size_t attempts = 0;  ///< That it learned from.
  bool serves_last_two = false;
  /// How the latest attempts to end were predicted at their submission.
  std::optional<runtime::Scorecard> live;
  std::int64_t failures = 0;  ///< Of trainings.
};

struct InferenceStatus {
  std::string version;  ///< Empty until a model serves.
  std::size_t rows = 0;
  std::int64_t failures = 0;
  /// How the latest samples were predicted by a model that had not seen them.
  std::optional<inference::Scorecard> live;
};

}  // namespace fleetpulse::predict
