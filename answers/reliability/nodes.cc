#include "answers/reliability/nodes.h"

#include "answers/goodput/ledgers.h"
#include "answers/reliability/node_records.h"
#include "state/tables/names.h"
#include "state/tables/node_uses.h"

namespace fleetpulse::answers {
namespace {

using reliability::NodeAssessments;
using state::Name;

double attempts_on(const state::View& view, Name cluster, Name node, TimeRange range) {
  double attempts = 0;
  state::visit_attempts_on(view, cluster, node, range.from, [&](Time end, auto...) {
    attempts += end < range.to ? 1 : 0;
    return end < range.to;
  });
  return attempts;
}

/// Assesses the nodes by their failures, the interruptions that they caused, and the jobs that died
/// on them.
NodeAssessments assess_all(const state::Snapshot& snapshot, const std::string& cluster,
                           const reliability::ClusterNodes& records, TimeRange range) {
  NodeAssessments nodes = reliability::assess_nodes(cluster, records, range, snapshot.now);
  reliability::JobDeathLog deaths{nodes};
  visit_interruptions(snapshot, cluster, range, [&](const JobInterruption& stop) {
    if (const auto blamed = nodes.find(stop.node()); blamed != nodes.end()) {
      ++blamed->second.interruptions;
      blamed->second.waste += waste_of(stop, *snapshot.site, cluster);
    }
    if (stop.interruption.infrastructure) {
      return;
    }
    const auto& failure = stop.interruption.failure;
    if (failure && nodes.contains(failure->suspect_node())) {
      deaths.add_first_failure(stop.labels.user, stop.interruption.time, failure->suspect_node(),
                               nodes_held(snapshot.store, cluster, stop));
    } else {
      deaths.add(stop.labels.user, stop.interruption.time, stop.nodes);
    }
  });
  double attempts = 0;
  visit_totals(snapshot, cluster, {.range = range}, goodput::Ledger::kAllTime,
               [&](Time, const goodput::Labels&, const goodput::Totals& totals) {
                 attempts += static_cast<double>(totals.attempts);
               });
  deaths.judge(attempts, [&](const std::string& node) {
    return attempts_on(snapshot.store, cluster, node, range);
  });
  return nodes;
}

template <class Item, class TimeOf>
void keep_newest(std::vector<Item>& items, const Selection& selection, TimeOf time_of) {
  std::erase_if(items, [&](const Item& item) { return !selection.range.contains(time_of(item)); });
  keep_greatest(items, selection.limit, time_of);
}

}  // namespace

std::vector<std::string> nodes_held(const state::View& view, Name cluster,
                                    const JobInterruption& stop) {
  const auto account = stop.nodes.empty()
                           ? state::kAccounts.get(view, cluster, stop.job, stop.attempt)
                           : std::nullopt;
  if (!account) {
    return stop.nodes;
  }
  std::span<const std::string> held;
  for (const goodput::Placement& placement : account->attempt.placements) {
    if (held.empty() || placement.from < stop.interruption.time) {
      held = placement.nodes;
    }
  }
  return {held.begin(), held.end()};
}

NodeRanking rank_nodes(const state::Snapshot& snapshot, const Selection& selection) {
  NodeRanking ranking;
  for (const std::string& cluster : clusters_of(snapshot, selection)) {
    const reliability::ClusterNodes records =
        load_nodes_failing_in(snapshot, cluster, selection.range);
    if (records.nodes.empty()) {
      continue;
    }
    NodeAssessments nodes = assess_all(snapshot, cluster, records, selection.range);
    ranking.clusters.push_back(reliability::sum_failures(cluster, records, nodes));
    std::vector<reliability::NodeAssessment*> listed;
    for (auto& [name, node] : nodes) {
      if (node.is_worth_listing()) {
        listed.push_back(&node);
      }
    }
    ranking.count += listed.size();
    keep_greatest(listed, selection.limit, &reliability::NodeAssessment::rank);
    for (reliability::NodeAssessment* const node : listed) {
      ranking.nodes.push_back(std::move(*node));
    }
  }
  keep_greatest(ranking.nodes, selection.limit, &reliability::NodeAssessment::rank);
  return ranking;
}

std::vector<NodeDetail> find_node(const state::Snapshot& snapshot, const Selection& selection,
                                  const std::string& node) {
  std::vector<NodeDetail> found;
  for (const std::string& cluster : clusters_of(snapshot, selection)) {
    const reliability::ClusterNodes records = load_nodes(snapshot, cluster, selection.range);
    const std::string name = records.nodes.contains(node) || !state::is_name(node)
                                 ? node
                                 : state::stored_node_name(snapshot.store, cluster, node);
    if (!records.nodes.contains(name)) {
      continue;
    }
    reliability::NodeRecord record = records.nodes.at(name);
    // A node's first `up` is stored as a repair, though there was no fault to repair.
    std::erase_if(record.history.repairs, [&](const reliability::Repair& repair) {
      return record.history.faults.empty() || repair.time < record.history.faults.front().id.time;
    });
    keep_newest(record.history.faults, selection, [](const auto& fault) { return fault.id.time; });
    keep_newest(record.history.repairs, selection, [](const auto& repair) { return repair.time; });
    keep_newest(record.statuses, selection, [](const auto& status) { return status.from; });
    keep_newest(record.downtime.out_of_service, selection, [](TimeRange out) { return out.from; });
    found.push_back({assess_all(snapshot, cluster, records, selection.range).at(name),
                     std::move(record),
                     list_incidents(snapshot, {cluster, selection.range, selection.limit},
                                    {.node = name, .order = IncidentOrder::kTime})});
  }
  return found;
}

}  // namespace fleetpulse::answers
