#include "answers/reliability/node_records.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <utility>

#include "answers/reliability/faults.h"
#include "answers/reliability/interruptions.h"
#include "events/node_name.h"
#include "state/tables/names.h"
#include "state/tables/schema.h"

namespace fleetpulse::answers {
namespace {

using reliability::NodeRecords;
using reliability::NodeStatus;
using state::Name;

/// Adds the nodes that attempts have held, with one seek for each. Returns whether there were any.
bool add_nodes_of_jobs(const state::View& view, Name cluster, NodeRecords& nodes) {
  state::KeyRange rest = state::kStartsByNode.under(cluster);
  for (bool found_any = false;; found_any = true) {
    std::optional<std::string> next;
    state::kStartsByNode.scan(view, rest,
                              [&](Name node, Time took, Name, state::AttemptIndex, Time) {
                                next = node;
                                nodes[*next].first_job = took;
                                return false;
                              });
    if (!next) {
      return found_any;
    }
    rest.from = state::kStartsByNode.under(cluster, Name{*next}).to;
  }
}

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

bool takes_job_after(const state::View& view, Name cluster, Name node, Time time) {
  bool found = false;
  state::kStartsByNode.scan_keys(view, state::kStartsByNode.starting_at(time, cluster, node),
                                 [&](Name, Time, Name, state::AttemptIndex) {
                                   found = true;
                                   return false;
                                 });
  return found;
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
    return takes_job_after(view, cluster, node, time);
  });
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

reliability::ClusterNodes load_nodes(const state::Snapshot& snapshot, const std::string& cluster) {
  reliability::ClusterNodes loaded;
  NodeRecords& nodes = loaded.nodes;
  bool any_state = false;
  state::kNodeStatuses.scan(snapshot.store, state::kNodeStatuses.under(cluster),
                            [&](Name node, state::Descending<Time>, NodeStatus&& status) {
                              any_state = any_state || status.state;
                              nodes[std::string{node}].statuses.push_back(std::move(status));
                            });
  for (auto& [name, history] : load_histories(snapshot.store, cluster)) {
    nodes[name].history = std::move(history);
  }
  reliability::inherit_states_of_short_names(nodes);
  for (auto& [name, node] : nodes) {
    std::ranges::reverse(node.statuses);  // The store has them newest first.
    if (!node.statuses.empty()) {
      node.latest = node.statuses.back();
      node.latest.hardware = snapshot.site->hardware.canonical(node.latest.hardware);
    }
    node.downtime = load_downtime(
        snapshot.store, cluster, name,
        reliability::outages_of(node.history.faults, node.history.repairs), node.statuses);
  }
  const ClusterSpec& spec = snapshot.site->spec_of(cluster);
  add_rack_file(snapshot.store, cluster, spec, nodes);
  const bool any_job = add_nodes_of_jobs(snapshot.store, cluster, nodes);
  loaded.lacks_sound_nodes =
      !nodes.empty() && !any_state && !any_job && spec.racks.empty() && !spec.gpus;

  // Schedulers also list login and storage nodes, which never had a GPU.
  std::erase_if(nodes, [](const auto& entry) {
    return entry.second.latest.gpus == 0. &&
           std::ranges::none_of(entry.second.statuses,
                                [](const NodeStatus& status) { return status.gpus > 0.; });
  });
  read_membership(snapshot.store, cluster, nodes);
  reliability::find_size(loaded, spec, snapshot.now);
  return loaded;
}

reliability::ClusterNodes load_nodes(const state::Snapshot& snapshot, const std::string& cluster,
                                     TimeRange range) {
  reliability::ClusterNodes loaded = load_nodes(snapshot, cluster);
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
  return loaded;
}

}  // namespace fleetpulse::answers
