#pragma once

#include <string>
#include <vector>

#include "answers/reliability/incidents.h"
#include "answers/selection.h"
#include "models/reliability/node_assessment.h"

namespace fleetpulse::answers {

/// The nodes that the job held when it stopped. The record of a large job does not list them.
std::vector<std::string> nodes_held(const state::View& view, std::string_view cluster,
                                    const JobInterruption& stop);

struct NodeRanking {
  std::vector<reliability::ClusterFailures> clusters;
  std::vector<reliability::NodeAssessment> nodes;  ///< Suspect or out of service, worst first.
  std::size_t count = 0;                           ///< Of `nodes`, before the limit.
};

NodeRanking rank_nodes(const state::Snapshot& snapshot, const Selection& selection);

struct NodeDetail {
  reliability::NodeAssessment assessment;
  reliability::NodeRecord record;  ///< Only the newest `limit` of each list, from within the range.
  Incidents incidents;
};

/// The node in each selected cluster that has one of that name.
std::vector<NodeDetail> find_node(const state::Snapshot& snapshot, const Selection& selection,
                                  const std::string& node);

}  // namespace fleetpulse::answers
