#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "answers/reliability/incidents.h"
#include "answers/reliability/node_records.h"
#include "answers/selection.h"
#include "models/reliability/lemons.h"

namespace fleetpulse::answers {

/// Mildest first.
enum class NodeAction : std::uint8_t { kNone, kWatch, kDiagnose, kReplaceGpu, kRepair };

struct NodeAssessment {
  std::string cluster;
  std::string node;
  reliability::NodeStatus status;
  bool is_down = false;  ///< Now: broken or drained.

  reliability::NodeExposure exposure;  ///< Without the failures that it shared.
  reliability::LemonVerdict verdict;
  std::int64_t shared_failures = 0;
  EnumMap<reliability::Cause, std::int64_t> failures_by_cause;
  std::optional<Time> last_failure;
  std::string suspect_gpu;  ///< Where one GPU had most of three or more failures.
  std::int64_t warnings = 0;
  std::int64_t times_out_of_service = 0;

  reliability::JobDeaths job_deaths;  ///< `expected` is 0 unless the node was worth testing.
  bool kills_jobs = false;
  std::int64_t first_failures = 0;  ///< Jobs whose logs say that they failed here first.
  std::int64_t interruptions = 0;   ///< That it is to blame for.
  Waste waste;

  NodeAction action = NodeAction::kNone;

  bool is_lemon() const { return verdict.is_lemon || kills_jobs; }
};

struct ClusterFailures {
  std::string cluster;
  std::int64_t nodes = 0;
  std::int64_t nodes_down = 0;
  std::int64_t failures = 0;
  double node_days = 0;
  bool lacks_sound_nodes = false;
  std::vector<std::string> lemons;  ///< All of them, whatever the limit.
  std::int64_t lemons_in_service = 0;
};

struct NodeRanking {
  std::vector<ClusterFailures> clusters;
  std::vector<NodeAssessment> nodes;  ///< Those with anything against them, worst first.
};

NodeRanking rank_nodes(const state::Snapshot& snapshot, const Selection& selection);

struct NodeDetail {
  NodeAssessment assessment;
  NodeRecord record;  ///< Only the newest `limit` of each list, from within the range.
  Incidents incidents;
};

/// The node in each selected cluster that has one of that name.
std::vector<NodeDetail> find_node(const state::Snapshot& snapshot, const Selection& selection,
                                  const std::string& node);

}  // namespace fleetpulse::answers

template <>
inline constexpr auto fleetpulse::kNames<fleetpulse::answers::NodeAction> =
    names("none", "watch", "diagnose", "replace_gpu", "repair");
