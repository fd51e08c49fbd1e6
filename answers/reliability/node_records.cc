#include "answers/reliability/node_records.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <set>
#include <utility>

#include "answers/reliability/interruptions.h"
#include "base/statistics.h"
#include "events/node_name.h"
#include "state/fold/memo.h"
#include "state/tables/names.h"
#include "state/tables/node_indexes.h"
#include "state/tables/node_uses.h"

namespace fleetpulse::answers {
namespace {

using reliability::ClusterNodes;
using reliability::Fault;
using reliability::NodeRecord;
using reliability::NodeRecords;
using reliability::NodeStatus;
using state::Name;
using state::Spell;

void add_rack_file(const state::View& view, Name cluster, const ClusterSpec& spec,
                   NodeRecords& nodes) {
  for (const Rack& rack : spec.racks) {
    if (rack.kind != RackKind::kCompute) {
      continue;
    }
    const std::vector<std::string> names = nodes_in_rack(view, cluster, rack);
    for (const std::string& name : names) {
      NodeStatus& latest = nodes[name].latest;
      latest.rack = rack.name;
      if (!latest.gpus && rack.gpus) {
        latest.gpus = *rack.gpus / static_cast<double>(names.size());
      }
    }
  }
}

/// From the poll before last to the last, if the node's latest states are two polls that said `up`.
std::optional<TimeRange> last_polls(const state::View& view, Name cluster, Name node) {
  std::vector<Time> ups;
  int chunks_left = 2;
  state::kNodeEvents.scan(view, state::kNodeEvents.under(cluster, node),
                          [&](Name, state::ChunkId, const std::vector<NodeEvent>& events) {
                            for (const NodeEvent& event : events | std::views::reverse) {
                              if (event.type != NodeEventType::kState) {
                                continue;
                              }
                              if (event.state != NodeState::kUp || ups.size() == 2) {
                                return false;
                              }
                              ups.push_back(event.time);
                            }
                            return ups.size() < 2 && --chunks_left > 0;
                          });
  return ups.size() == 2 && ups[0] - ups[1] <= kDay ? std::optional{TimeRange{ups[1], ups[0]}}
                                                    : std::nullopt;
}

void read_membership(const state::View& view, Name cluster, NodeRecords& nodes) {
  std::map<std::string, TimeRange> polled;
  for (const auto& [name, node] : nodes) {
    if (const std::optional polls =
            node.latest.state == NodeState::kUp ? last_polls(view, cluster, name) : std::nullopt) {
      polled.emplace_hint(polled.end(), name, *polls);
    }
  }
  reliability::find_membership(nodes, polled, [&](const std::string& node, Time time) {
    return state::first_start_on(view, cluster, node, time) != kDistantFuture;
  });
}

/// For rows that come in order of node.
NodeRecord& record_in_order(NodeRecords& nodes, Name node) {
  return nodes.try_emplace(nodes.end(), std::string{node})->second;
}

/// Reads the statuses, faults and repairs in the rows that `rows_of(table)` gives.
NodeRecords read_whole_records(const state::View& view, const auto& rows_of) {
  NodeRecords nodes;
  for (const state::KeyRange& rows : rows_of(state::kNodeStatuses)) {
    state::kNodeStatuses.scan(view, rows, [&](Name node, auto, NodeStatus&& status) {
      record_in_order(nodes, node).statuses.push_back(std::move(status));
    });
  }
  for (auto& [name, node] : nodes) {
    std::ranges::reverse(node.statuses);  // The store has them newest first.
  }
  std::map<std::string, reliability::NodeHistory> histories;
  for (const state::KeyRange& rows : rows_of(state::kFaults)) {
    state::kFaults.scan(view, rows, [&](Name node, Time, Name, Name, Fault&& fault) {
      histories.try_emplace(histories.end(), std::string{node})
          ->second.faults.push_back(std::move(fault));
    });
  }
  for (const state::KeyRange& rows : rows_of(state::kRepairs)) {
    state::kRepairs.scan(view, rows,
                         [&](Name node, Time, Name, Name, reliability::Repair&& repair) {
                           histories[std::string{node}].repairs.push_back(std::move(repair));
                         });
  }
  reliability::share_repairs_among_names(histories);
  for (auto& [name, history] : histories) {
    nodes[name].history = std::move(history);
  }
  return nodes;
}

/// The whole history and downtime of the nodes of one short name.
NodeRecords read_namesakes(const state::View& view, Name cluster, const std::string& short_name) {
  NodeRecords nodes = read_whole_records(
      view, [&](const auto& table) { return state::under_every_name(table, short_name, cluster); });
  reliability::inherit_states_of_short_names(nodes);
  for (auto& [name, node] : nodes) {
    std::vector<reliability::Outage> outages;
    for (const Fault& fault : node.history.faults) {
      if (fault.needs_reset()) {
        const TimeRange spell = state::faulted_spell(view, cluster, name, fault);
        outages.push_back({.from = spell.from, .repaired = spell.to});
      }
    }
    node.downtime = reliability::downtime_of(outages, {}, node.statuses);
  }
  return nodes;
}

/// Sets the nodes' downtime from `since` on, and gives a node that is named with its domain the
/// states of its short name if it has none.
void read_downtime(const state::View& view, Name cluster, Time since, NodeRecords& nodes) {
  const auto read = [&](Spell kind, std::vector<TimeRange> reliability::Downtime::* list) {
    state::visit_spells(view, cluster, kind, since, [&](Name node, TimeRange spell) {
      (nodes[std::string{node}].downtime.*list).push_back(spell);
      return true;
    });
  };
  read(Spell::kDown, &reliability::Downtime::broken);
  read(Spell::kDrained, &reliability::Downtime::out_of_service);
  reliability::inherit_states_of_short_names(nodes);
  read(Spell::kFaulted, &reliability::Downtime::faulted);
  for (auto& [name, node] : nodes) {
    auto& [faulted, broken, out_of_service] = node.downtime;
    faulted = reliability::merged(std::move(faulted));
    broken.insert(broken.end(), faulted.begin(), faulted.end());
    broken = reliability::merged(std::move(broken));
    out_of_service.insert(out_of_service.end(), broken.begin(), broken.end());
    out_of_service = reliability::merged(std::move(out_of_service));
  }
}

void set_latest_statuses(const Site& site, NodeRecords& nodes) {
  for (auto& [name, node] : nodes) {
    if (!node.statuses.empty()) {
      node.latest = node.statuses.back();
      node.latest.hardware = site.hardware.canonical(node.latest.hardware);
    }
  }
}

/// Schedulers also list login and storage nodes, which never had a GPU.
void drop_nodes_without_gpus(NodeRecords& nodes) {
  std::erase_if(nodes, [](const auto& entry) {
    return entry.second.latest.gpus == 0. &&
           std::ranges::none_of(entry.second.statuses,
                                [](const NodeStatus& status) { return status.gpus > 0.; });
  });
}

/// Completes all of a cluster's nodes, whose statuses, history and downtime have been read.
ClusterNodes cluster_of(const state::Snapshot& snapshot, const std::string& cluster,
                        NodeRecords read) {
  ClusterNodes loaded{.nodes = std::move(read)};
  NodeRecords& nodes = loaded.nodes;
  set_latest_statuses(*snapshot.site, nodes);
  const bool any_state = std::ranges::any_of(
      nodes, [](const auto& entry) { return entry.second.latest.state.has_value(); });
  const ClusterSpec& spec = snapshot.site->spec_of(cluster);
  add_rack_file(snapshot.store, cluster, spec, nodes);
  const std::map first_starts = state::first_starts(snapshot.store, cluster);
  for (const auto& [node, start] : first_starts) {
    nodes[node].first_job = start;
  }
  loaded.lacks_sound_nodes =
      !nodes.empty() && !any_state && first_starts.empty() && spec.racks.empty() && !spec.gpus;
  drop_nodes_without_gpus(nodes);
  read_membership(snapshot.store, cluster, nodes);
  reliability::find_size(loaded, spec, snapshot.now);
  return loaded;
}

void read_failures(const state::Snapshot& snapshot, const std::string& cluster, TimeRange range,
                   ClusterNodes& loaded) {
  visit_interruptions(snapshot, cluster, range, [&](const JobInterruption& stop) {
    if (stop.interruption.cause != reliability::Cause::kNode) {
      return;
    }
    const std::string& name =
        stop.node().empty() && stop.nodes.size() == 1 ? stop.nodes.front() : stop.node();
    if (const auto node = loaded.nodes.find(name); node != loaded.nodes.end()) {
      node->second.failures.push_back({stop.interruption.time});
    }
  });
  const Time last_heard = std::min(snapshot.clusters.at(cluster).info.last_time(), snapshot.now);
  reliability::find_failures(loaded, snapshot.site->spec_of(cluster), range, last_heard);
}

/// Fills in the node's `statuses` from `since` on, and the one in force then.
void read_statuses_since(const state::View& view, Name cluster, Name node, Time since,
                         std::vector<NodeStatus>& statuses) {
  std::vector<NodeStatus> recent;
  state::kNodeStatuses.scan(view, state::kNodeStatuses.under(cluster, node),
                            [&](Name, auto, NodeStatus&& status) {
                              return recent.emplace_back(std::move(status)).from >= since;
                            });
  std::erase_if(statuses, [&](const NodeStatus& each) { return each.from >= recent.back().from; });
  std::ranges::move(recent | std::views::reverse, std::back_inserter(statuses));
}

/// What the outages of a few nodes depend on, of the cluster's other nodes.
struct NodeCensus {
  double gpus_per_node = reliability::kUsualGpusPerNode;
  std::string last_polled;  ///< The node whose latest poll the others' are compared with.
};

NodeCensus take_census(const state::Snapshot& snapshot, const std::string& cluster) {
  NodeRecords nodes;
  state::kNodeOutlines.scan(snapshot.store, state::kNodeOutlines.under(cluster),
                            [&](Name node, Time, NodeStatus&& status) {
                              if (status.gpus || status.state == NodeState::kUp ||
                                  short_node_name(node) != node ||
                                  (!nodes.empty() && nodes.rbegin()->first == node)) {
                                record_in_order(nodes, node).statuses.push_back(std::move(status));
                              }
                            });
  reliability::inherit_states_of_short_names(nodes);
  set_latest_statuses(*snapshot.site, nodes);
  add_rack_file(snapshot.store, cluster, snapshot.site->spec_of(cluster), nodes);
  drop_nodes_without_gpus(nodes);
  NodeCensus census;
  std::vector<double> sizes;
  Time latest_poll = kDistantPast;
  for (const auto& [name, node] : nodes) {
    if (node.latest.gpus > 0.) {
      sizes.push_back(*node.latest.gpus);
    }
    const std::optional polls = node.latest.state == NodeState::kUp
                                    ? last_polls(snapshot.store, cluster, name)
                                    : std::nullopt;
    if (polls && polls->to > latest_poll) {
      latest_poll = polls->to;
      census.last_polled = name;
    }
  }
  census.gpus_per_node = percentile(sizes, 0.5).value_or(census.gpus_per_node);
  return census;
}

}  // namespace

std::vector<std::string> nodes_in_rack(const state::View& view, Name cluster, const Rack& rack) {
  if (rack.full_node_names.empty()) {
    return rack.nodes;
  }
  std::vector<std::string> names;
  for (const Name name : most_exact_names(rack.nodes, rack.full_node_names)) {
    names.push_back(state::stored_node_name(view, cluster, name));
  }
  return names;
}

RackFinder::RackFinder(const state::Snapshot& snapshot, std::string_view cluster)
    : store_(snapshot.store), cluster_(cluster), racks_{{"", ""}} {
  for (const Rack& rack : snapshot.site->spec_of(cluster).racks) {
    for (const std::string& node : nodes_in_rack(store_, cluster, rack)) {
      racks_.emplace(node, rack.name);
    }
  }
}

std::string_view RackFinder::of(const std::string& node) {
  const auto [entry, is_new] = racks_.try_emplace(node);
  std::string& rack = entry->second;
  const auto of_short_name = racks_.find(std::string{short_node_name(node)});
  if (is_new && of_short_name != racks_.end() && of_short_name != entry) {
    rack = of_short_name->second;
  }
  if (is_new && rack.empty()) {
    state::kNodeStatuses.scan(store_, state::kNodeStatuses.under(cluster_, Name{node}),
                              [&](Name, state::Descending<Time>, NodeStatus&& latest) {
                                rack = std::move(latest.rack);
                                return false;
                              });
  }
  return rack;
}

ClusterNodes load_nodes(const state::Snapshot& snapshot, const std::string& cluster) {
  NodeRecords nodes = read_whole_records(
      snapshot.store, [&](const auto& table) { return std::array{table.under(cluster)}; });
  read_downtime(snapshot.store, cluster, kDistantPast, nodes);
  return cluster_of(snapshot, cluster, std::move(nodes));
}

ClusterNodes load_nodes(const state::Snapshot& snapshot, const std::string& cluster,
                        TimeRange range) {
  ClusterNodes loaded = load_nodes(snapshot, cluster);
  read_failures(snapshot, cluster, range, loaded);
  return loaded;
}

ClusterNodes load_nodes_since(const state::Snapshot& snapshot, const std::string& cluster,
                              Time since) {
  const state::View& view = snapshot.store;
  NodeRecords nodes;
  state::kNodeOutlines.scan(view, state::kNodeOutlines.under(cluster),
                            [&](Name node, Time, NodeStatus&& status) {
                              record_in_order(nodes, node).statuses.push_back(std::move(status));
                            });
  read_downtime(view, cluster, since, nodes);
  // Whether a node was listed `up` before its first fault tells when it joined.
  for (auto& [name, node] : nodes) {
    const auto first = std::ranges::find_if(
        node.statuses, [](const NodeStatus& status) { return status.state.has_value(); });
    if (first != node.statuses.end() && first->state == NodeState::kUp) {
      std::vector<Fault>& faults = node.history.faults;
      state::kFaults.scan(view,
                          {state::kFaults.under(cluster, Name{name}).from,
                           state::kFaults.under(cluster, Name{name}, first->from).to},
                          [&](Name, Time, Name, Name, Fault&& fault) {
                            faults.push_back(std::move(fault));
                            return false;
                          });
    }
  }
  ClusterNodes loaded = cluster_of(snapshot, cluster, std::move(nodes));
  // Any repair shows that the end of an open outage would be reported.
  for (auto& [name, node] : loaded.nodes) {
    if (node.outages_of_known_length().size() == node.downtime.out_of_service.size()) {
      continue;
    }
    const Name own_name = name;
    std::vector<reliability::Repair>& repairs = node.history.repairs;
    for (const state::KeyRange& rows :
         state::under_every_name(state::kRepairs, std::string{short_node_name(name)}, cluster)) {
      state::kRepairs.scan(view, rows,
                           [&](Name other, Time, Name, Name, reliability::Repair&& repair) {
                             if (may_be_same_node(other, own_name)) {
                               repairs = {std::move(repair)};
                             }
                             return repairs.empty();
                           });
    }
  }
  return loaded;
}

ClusterNodes load_nodes_failing_in(const state::Snapshot& snapshot, const std::string& cluster,
                                   TimeRange range) {
  const state::View& view = snapshot.store;
  // A sign of trouble just before the range may be of the same failure as one within it.
  const Time since = std::max(range.from, kDistantPast + kDay) - kDay;
  ClusterNodes loaded = load_nodes_since(snapshot, cluster, since);
  NodeRecords& nodes = loaded.nodes;
  for (auto& [name, node] : nodes) {
    node.history.faults.clear();
  }
  state::kFaultsByLastReport.scan_keys(
      view, state::kFaultsByLastReport.starting_at(since, cluster),
      [&](Time, Name name, Time time, Name gpu, Name code) {
        if (const auto node = nodes.find(std::string{name}); node != nodes.end()) {
          node->second.history.faults.push_back(
              state::kFaults.get(view, cluster, name, time, gpu, code).value());
        }
      });
  std::set<std::string, std::less<>> went_down;
  state::visit_spells(view, cluster, Spell::kDown, since, [&](Name node, TimeRange) {
    went_down.emplace(node);
    return true;
  });
  for (auto& [name, node] : nodes) {
    const std::string short_name{short_node_name(name)};
    // So may one from the start of an outage that lasts into the range, however long ago that was.
    const TimeRange* const down = reliability::range_at(node.downtime.broken, since);
    if ((down != nullptr && down->to != kDistantFuture) ||
        (short_name != name && !node.statuses.empty() && went_down.contains(short_name))) {
      NodeRecord whole = std::move(read_namesakes(view, cluster, short_name).at(name));
      whole.downtime.end_at(node.in_cluster.to);
      node.history = std::move(whole.history);
      node.statuses = std::move(whole.statuses);
      node.downtime = std::move(whole.downtime);
      continue;
    }
    std::ranges::sort(node.history.faults, {}, [](const Fault& fault) {
      return std::tuple<Time, Name, std::string>{fault.id.time, fault.id.gpu,
                                                 state::code_of(fault.id)};
    });
    if (went_down.contains(name)) {
      read_statuses_since(view, cluster, name, since, node.statuses);
    }
  }
  read_failures(snapshot, cluster, range, loaded);
  return loaded;
}

BrokenNodes load_broken_nodes(const state::Snapshot& snapshot, const std::string& cluster,
                              Time since, std::size_t most) {
  const state::View& view = snapshot.store;
  BrokenNodes broken;
  std::set<std::string> short_names;
  for (const Spell kind : {Spell::kFaulted, Spell::kDown}) {
    const auto take_latest = [&](Time first_end, Time last_end) {
      std::set<std::string> taken;
      const auto take = [&](Name node, TimeRange spell) {
        if (taken.size() == most) {
          const Time last_left_out = spell.to == kDistantFuture ? spell.from : spell.to;
          broken.complete_from = std::max(broken.complete_from, last_left_out + Duration{1});
          return false;
        }
        taken.emplace(short_node_name(node));
        return true;
      };
      state::visit_spells(view, cluster, kind, first_end, take, last_end);
      short_names.merge(taken);
    };
    take_latest(kDistantFuture, kDistantFuture);
    take_latest(since, kDistantFuture - Duration{1});
  }
  if (short_names.empty()) {
    return broken;
  }

  NodeRecords& nodes = broken.records.nodes;
  const auto add = [&](const std::set<std::string>& names) {
    for (const std::string& short_name : names) {
      for (auto& [name, node] : read_namesakes(view, cluster, short_name)) {
        nodes[name] = std::move(node);
      }
    }
    set_latest_statuses(*snapshot.site, nodes);
    add_rack_file(view, cluster, snapshot.site->spec_of(cluster), nodes);
    drop_nodes_without_gpus(nodes);
  };
  add(short_names);

  // The other nodes matter only to one of unknown size, or one that polls may have left out.
  const Time last_heard = snapshot.clusters.at(cluster).info.last_time();
  const auto depends_on_others = [&](const NodeRecords::value_type& entry) {
    const auto& [name, node] = entry;
    if (node.downtime.broken.empty()) {
      return false;
    }
    const std::optional polls =
        node.latest.state == NodeState::kUp ? last_polls(view, cluster, name) : std::nullopt;
    return !node.latest.gpus || (polls && last_heard - polls->to >= kHour);
  };
  if (std::ranges::any_of(nodes, depends_on_others)) {
    const auto census = snapshot.memo->get(
        cluster, snapshot,
        [cluster](const state::Snapshot& then) { return take_census(then, cluster); });
    add({std::string{short_node_name(census->last_polled)}});
    read_membership(view, cluster, nodes);
    broken.records.gpus_per_node = census->gpus_per_node;
  }
  return broken;
}

}  // namespace fleetpulse::answers
