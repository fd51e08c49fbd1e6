// Rows of sinfo.

#include <algorithm>

#include "connectors/formats/format.h"
#include "connectors/formats/scheduler/hostlist.h"
#include "connectors/formats/slurm/job.h"
#include "connectors/formats/slurm/rows.h"
#include "connectors/formats/slurm/values.h"

namespace fleetpulse::formats {
namespace {

using enum SlurmColumn;

/// Each node becomes an event, so this limit bounds the work that a short hostlist can cause.
constexpr std::size_t kMaxNodesInRow = 4096;

std::optional<Rejection> report_nodes(const SlurmRow& row, Time polled, Output& output) {
  const auto cell = [&](SlurmColumn column) { return unless_blank(row[column].value_or("")); };
  SlurmChecks checks;
  const std::string_view word = row[kState].value_or("");
  const std::optional<NodeState> state = parse_node_state(word);
  checks.require(state.has_value(), name_of(kState), word, "a state of a Slurm node");
  const std::optional<Gpus> gpus = parse_gres(cell(kGres));
  checks.require(gpus.has_value(), name_of(kGres), cell(kGres), "a list such as gpu:h100:8");
  const auto since = checks.time(name_of(kTimestamp), cell(kTimestamp), output.options().time_zone);
  if (!state || !gpus || checks.failure) {
    return checks.failure;
  }
  if (std::optional<Rejection> refusal = output.refuse_more_nodes()) {
    return refusal;
  }
  const Hostlist nodes = expand_hostlist(cell(kNodeList));
  output.count_nodes(nodes.names.size());
  if (nodes.failure) {
    return Rejection{nodes.failure->reason, "NodeList", "NodeList " + nodes.failure->cause};
  }
  if (nodes.names.size() > std::max(kMaxNodesInRow, cell(kNodeList).size())) {
    return Rejection{
        RejectReason::kTooLarge, "NodeList",
        "NodeList names over " + std::to_string(kMaxNodesInRow) + " nodes; run sinfo with --Node"};
  }
  if (nodes.names.empty() || (row[kGres] && gpus->count == 0)) {
    output.skip(SkipReason::kNoGpus);
    return std::nullopt;
  }

  // TimeStamp dates the Reason, which a node that is back in service may still have.
  const bool is_up = state == NodeState::kUp;
  for (const std::string& node : nodes.names) {
    if (gpus->shards > 0 || gpus->mps > 0) {
      output.memory<SharesPerGpu>().nodes[node] = {.shards = gpus->shards / gpus->count,
                                                   .mps = gpus->mps / gpus->count};
    }
    output.emit(Draft{"node.state", is_up || !since ? polled : since->first}
                    .text(Field::kCluster, cell(kCluster))
                    .text(Field::kNode, node)
                    .text(Field::kState, name_of(*state))
                    .text(Field::kReason, is_up ? "" : cell(kReason))
                    .number(Field::kGpus, row[kGres] ? std::optional{gpus->count} : std::nullopt)
                    .text(Field::kHardware, gpus->type));
  }
  return std::nullopt;
}

}  // namespace

void read_node_row(const SlurmRow& row, Time polled, Output& output) {
  if (auto failure = report_nodes(row, polled, output)) {
    output.reject(std::move(*failure));
  }
}

}  // namespace fleetpulse::formats
