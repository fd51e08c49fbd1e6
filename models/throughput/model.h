#pragma once

#include <cstddef>
#include <map>
#include <span>
#include <stop_token>
#include <string>
#include <string_view>

#include "models/prediction/training_summary.h"
#include "models/throughput/lookup_table.h"
#include "models/throughput/overheads.h"
#include "models/throughput/power_model.h"
#include "models/throughput/unit_model.h"

namespace fleetpulse::throughput {

/// The most samples worth handing to `train`.
inline constexpr std::size_t kMaxTrainingRows = 200'000;

/// What training learned. Units never mix, so each has a model of its own.
struct Model : prediction::TrainingSummary {
  std::map<std::string, UnitModel, std::less<>> units;
  LookupTable lookup_table;  ///< From the same samples, to be scored beside the model.
  PowerModel power;          ///< The units' models are of rates without caps.
  Overheads overheads;

  /// A unit without samples gets the untrained model.
  const UnitModel& of_unit(std::string_view unit) const;
};

/// Calibrating intervals is most of a training's work, and a trial has no use for them.
enum class Intervals : std::uint8_t { kCalibrated, kUncalibrated };

/// Learns from `samples`, oldest first, on the calling thread. The same samples give the same
/// model. Throws learning::Cancelled soon after a stop request.
Model train(std::span<const Sample> samples, const HardwareCatalog& catalog,
            const std::stop_token& stop = {}, Intervals intervals = Intervals::kCalibrated);

/// CBOR with a checksum, holding the trees as UBJSON.
std::string serialize(const Model& model);

/// Throws std::runtime_error if the bytes are damaged or of another format version.
Model deserialize(std::string_view bytes);

}  // namespace fleetpulse::throughput
