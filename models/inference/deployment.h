#pragma once

#include <cstdint>
#include <optional>

#include "base/enum_names.h"
#include "events/event.h"
#include "models/hardware.h"
#include "models/inference/physics.h"
#include "models/learning/key.h"

namespace fleetpulse::inference {

using learning::Key;

enum class Timing : std::uint8_t { kTtft, kTpot, kLatency };

/// A model as it is served: all that decides its speed but the load.
struct Deployment {
  Key model = 0;
  Key hardware = 0;
  Key stack = 0;  ///< The precision and the features, such as the serving framework.
  Key key = 0;    ///< Of the whole deployment.
  Machine machine;
  bool has_params = false;  ///< If not, `machine` has a placeholder size.
  bool has_specs = false;   ///< If not, `machine` has placeholder specifications.
};

Deployment make_deployment(const Descriptors& serving, const HardwareCatalog& catalog);

/// Counts that are absent or 0 are taken as 1.
Load make_load(const Descriptors& serving, double prompt_tokens, double output_tokens);

Cost cost_of(Timing timing, const Machine& machine, const Load& load);

/// A timing as the sample states it, or as its other two timings imply it. Nothing unless positive.
std::optional<double> seconds_of(Timing timing, const InferenceSample& sample);

}  // namespace fleetpulse::inference

template <>
inline constexpr auto fleetpulse::kNames<fleetpulse::inference::Timing> =
    fleetpulse::names("ttft_s", "tpot_s", "latency_s");
