#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "models/inference/batching.h"
#include "models/inference/timing_model.h"
#include "models/prediction/training_summary.h"

namespace fleetpulse::inference {

/// The most samples worth handing to `train`.
inline constexpr std::size_t kMaxTrainingRows = 200'000;

/// How a model is most often served on one hardware type.
struct UsualServing {
  double tp = 1;
  double batch_size = 1;
  std::string precision;
  Features features;
};

/// What is usual for one model, and stands in for what a request leaves out.
struct Profile {
  double params = 0;                              ///< 0 if no sample stated it.
  std::vector<double> output_tokens;              ///< Evenly spaced quantiles.
  std::map<Key, UsualServing> usual_by_hardware;  ///< The key 0 stands for all hardware.
};

/// What training learned. Any number of threads may read it.
struct Model : prediction::TrainingSummary {
  EnumMap<Timing, TimingModel> timings;
  std::map<Key, Profile> profiles;  ///< By model.
  BatchingByScope batching;

  /// Null for a model without samples.
  const Profile* profile_of(std::string_view name) const;

  /// Uses the model's known size if `serving` states none.
  Deployment deployment_of(Descriptors serving, const HardwareCatalog& specs) const;

  /// Nothing unless the model has samples or a size, and the hardware samples or specifications.
  std::optional<Quantiles> predict(Timing timing, const Deployment& deployment,
                                   const Load& load) const;

  /// The timing whose samples say the most about `deployment`: `wanted`, unless another has more.
  Timing source_of(Timing wanted, const Deployment& deployment) const;
};

/// Learns from `samples`, oldest first, on the calling thread. The same samples give the same
/// model. Throws learning::Cancelled soon after a stop request.
Model train(std::span<const InferenceSample> samples, const HardwareCatalog& catalog,
            const std::stop_token& stop = {});

/// CBOR with a checksum.
std::string serialize(const Model& model);

/// Throws std::runtime_error if the bytes are damaged or of another format version.
Model deserialize(std::string_view bytes);

}  // namespace fleetpulse::inference
