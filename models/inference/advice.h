#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "models/inference/model.h"
#include "models/prediction/candidate.h"

namespace fleetpulse::inference {

inline constexpr int kMaxBatchSize = 4096;

struct Request {
  Descriptors serving;
  double prompt_tokens = 0;
  std::optional<double> output_tokens;
  std::vector<prediction::Candidate> candidates;

  /// The objective: the most that each timing may be, at one quantile.
  EnumMap<Timing, std::optional<double>> max_s;
  double Quantiles::* judged_at = &Quantiles::p90;
  Time priced_at;  ///< The moment whose prices apply.
};

/// What a prediction rests on: the values of `Situation`, and then no prediction.
enum class Basis : std::uint8_t { kMeasured, kNewDeployment, kNewKind, kNone };

struct Option {
  std::size_t candidate = 0;  ///< Its index in the request.
  std::string hardware;
  double tp = 0;
  double batch_size = 0;
  Basis basis = Basis::kNone;
  EnumMap<Timing, std::optional<Quantiles>> timings;
  std::optional<double> cost_per_million_tokens;  ///< Output tokens, at `batch_size`.
  std::optional<bool> meets_objective;
  /// The most requests in flight that meet the objective, up to kMaxBatchSize. 0 if one does not.
  std::optional<int> max_batch_size;
  bool feasible = true;
  std::vector<std::string> notes;
};

/// Predicts the request's candidates. Those that are feasible and meet the objective come first,
/// cheapest first.
std::vector<Option> advise(const Request& request, const Model& model,
                           const HardwareCatalog& catalog);

}  // namespace fleetpulse::inference

template <>
inline constexpr auto fleetpulse::kNames<fleetpulse::inference::Basis> =
    fleetpulse::names("measured", "new_deployment", "new_kind", "none");
