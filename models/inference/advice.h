#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "models/inference/model.h"
#include "models/throughput/advice.h"

namespace fleetpulse::inference {

struct Request {
  Descriptors serving;
  double prompt_tokens = 0;
  std::optional<double> output_tokens;
  std::vector<throughput::Candidate> candidates;

  /// The objective: the most that each timing may be, at one quantile.
  EnumMap<Timing, std::optional<double>> max_s;
  double Quantiles::* judged_at = &Quantiles::p90;
};

struct Option {
  std::size_t candidate = 0;  ///< Its index in the request.
  std::string hardware;
  double tp = 1;
  double batch_size = 1;
  std::optional<Situation> situation;  ///< Nothing if there is no prediction.
  EnumMap<Timing, std::optional<Quantiles>> timings;
  std::optional<double> cost_per_million_tokens;  ///< Of output, with every batch as full as this.
  std::optional<bool> meets_objective;
  bool feasible = true;
  std::vector<std::string> notes;
};

/// Predicts the request's candidates. Those that are feasible and meet the objective come first,
/// cheapest first.
std::vector<Option> advise(const Request& request, const Model& model,
                           const HardwareCatalog& catalog);

}  // namespace fleetpulse::inference
