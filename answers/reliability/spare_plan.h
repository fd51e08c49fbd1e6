#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "answers/selection.h"
#include "models/reliability/spares.h"

namespace fleetpulse::answers {

struct SpareRequest {
  std::optional<reliability::Geometry> geometry;
  double confidence = 0.99;
  std::optional<std::int64_t> nodes;      ///< Of the observed fleet, if more than events name.
  std::optional<std::int64_t> node_gpus;  ///< By default as observed, else 8.
  std::string hardware;                   ///< Canonical. Empty for any.
};

/// How many nodes were down at once.
struct ObservedOutages {
  TimeRange range;
  std::int64_t nodes = 0;
  std::int64_t outages = 0;
  double mean_nodes_down = 0;
  std::int64_t max_nodes_down = 0;
  std::int64_t spare_nodes = 0;  ///< That cover them all for the confidence's share of the time.
  std::int64_t spare_nodes_if_independent = 0;
};

struct SparePlan {
  std::int64_t node_gpus = 0;
  std::optional<ObservedOutages> observed;  ///< Absent with too little to go on.
  std::vector<reliability::SpareChoice> choices;
  std::optional<double> expected_goodput;  ///< Of the job while it is whole.
  std::vector<std::string> notes;
};

/// What the selected clusters' outages, taken as one fleet's, say that a job needs.
SparePlan plan_spares(const state::Snapshot& snapshot, const Selection& selection,
                      const SpareRequest& request);

}  // namespace fleetpulse::answers
