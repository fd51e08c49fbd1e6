#include "daemon/query/node_records.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "daemon/query/faults.h"
#include "daemon/query/interruptions.h"
#include "daemon/query/selection.h"
#include "models/reliability/incidents.h"
#include "models/reliability/statistics.h"
#include "state/schema.h"

namespace fleetpulse::query {
namespace {

using reliability::Cause;
using reliability::NodeStatus;
using state::Name;
using Nodes = std::map<std::string, NodeRecord>;

/// Signs of trouble on one node this close together are one failure.
constexpr Duration kFailureGap = kHour;

TimeRange overlap(TimeRange one, TimeRange other) {
  const Time from = std::max(one.from, other.from);
  return {from, std::max(from, std::min(one.to, other.to))};
}

std::vector<TimeRange> merged(std::vector<TimeRange> ranges) {
  std::ranges::sort(ranges, {}, &TimeRange::from);
  std::vector<TimeRange> disjoint;
  for (const TimeRange range : ranges) {
    if (!disjoint.empty() && range.from <= disjoint.back().to) {
      disjoint.back().to = std::max(disjoint.back().to, range.to);
    } else {
      disjoint.push_back(range);
    }
  }
  return disjoint;
}

/// Null if none holds it.
const TimeRange* range_at(const std::vector<TimeRange>& disjoint, Time time) {
  const auto found = std::ranges::upper_bound(disjoint, time, {}, &TimeRange::to);
  return found != disjoint.end() && found->contains(time) ? &*found : nullptr;
}

/// One seek for each node, however many attempts it has held. Returns whether there was any.
bool add_nodes_of_jobs(const state::View& view, Name cluster, Nodes& nodes) {
  state::KeyRange rest = state::kStartsByNode.under(cluster);
  for (bool found_any = false;; found_any = true) {
    std::optional<std::string> next;
    state::kStartsByNode.scan(view, rest, [&](Name node, Time, Name, state::AttemptIndex, Time) {
      next = node;
      return false;
    });
    if (!next) {
      return found_any;
    }
    rest.from = state::kStartsByNode.under(cluster, Name{*next}).to;
    nodes.try_emplace(*std::move(next));
  }
}

void add_rack_file(const ClusterSpec& spec, Nodes& nodes) {
  for (const Rack& rack : spec.racks) {
    if (rack.kind != RackKind::kCompute) {
      continue;
    }
    for (const std::string& name : rack.nodes) {
      NodeStatus& latest = nodes[name].latest;
      latest.rack = rack.name;
      if (!latest.gpus && rack.gpus) {
        latest.gpus = *rack.gpus / static_cast<double>(rack.nodes.size());
      }
    }
  }
}

void find_down_times(const state::View& view, Name cluster, Name name, NodeRecord& node) {
  node.broken = down_times(view, cluster, name,
                           reliability::outages_of(node.history.faults, node.history.repairs));
  for (auto status = node.statuses.begin(); status != node.statuses.end(); ++status) {
    if (status->is_out_of_service()) {
      (status->state == NodeState::kDown ? node.broken : node.out)
          .push_back(
              {status->from, status + 1 == node.statuses.end() ? kDistantFuture : status[1].from});
    }
  }
  node.broken = merged(std::move(node.broken));
  node.out.insert(node.out.end(), node.broken.begin(), node.broken.end());
  node.out = merged(std::move(node.out));
}

/// Turns `node.failures`, which holds what jobs have said, into one for each time that it broke.
void find_failures(NodeRecord& node, TimeRange range) {
  std::vector<NodeFailure> signs;
  for (const reliability::Fault& fault : node.history.faults) {
    if (fault.is_fatal()) {
      signs.push_back(
          {fault.first_fatal_report, static_cast<Cause>(fault.id.category), fault.id.gpu});
    }
  }
  // A node that was down when it was first heard of failed at some unknown time.
  for (std::size_t index = 1; index < node.statuses.size(); ++index) {
    if (node.statuses[index].state == NodeState::kDown &&
        node.statuses[index - 1].state != NodeState::kDown) {
      signs.push_back({node.statuses[index].from});
    }
  }
  std::ranges::move(std::exchange(node.failures, {}), std::back_inserter(signs));
  std::ranges::stable_sort(signs, {}, &NodeFailure::time);

  Time same_until = kDistantPast;
  for (const NodeFailure& sign : signs) {
    if (sign.time >= same_until) {
      node.failures.push_back(sign);
    } else if (NodeFailure& failure = node.failures.back(); failure.cause == Cause::kNode) {
      failure = {failure.time, sign.cause, sign.gpu};
    }
    same_until = std::max(same_until, sign.time + kFailureGap);
    // An outage with no end may only mean that the site reports no repairs.
    if (const TimeRange* down = range_at(node.broken, sign.time);
        down != nullptr && down->to != kDistantFuture) {
      same_until = std::max(same_until, down->to);
    }
  }
  std::erase_if(node.failures, [&](const NodeFailure& each) { return !range.contains(each.time); });
}

void mark_shared_failures(Nodes& nodes) {
  std::vector<reliability::Symptom> symptoms;
  std::vector<NodeFailure*> failures;
  for (auto& [name, node] : nodes) {
    for (NodeFailure& failure : node.failures) {
      symptoms.push_back({failure.time, failure.cause, {}, name, node.latest.rack});
      failures.push_back(&failure);
    }
  }
  for (const reliability::SymptomGroup& group : reliability::group_symptoms(symptoms)) {
    for (const std::size_t member : group.members) {
      failures[member]->is_shared = group.scope != reliability::Scope::kNode;
    }
  }
}

/// A node counts from when the cluster's nodes were first heard of, unless it came up later than
/// the scheduler's first listing, in which case it is new.
void find_watched_times(ClusterNodes& cluster, Time last_heard, TimeRange range) {
  Time first_sign = kDistantFuture;
  Time first_listing = kDistantFuture;
  for (const auto& [name, node] : cluster.nodes) {
    if (!node.failures.empty()) {
      first_sign = std::min(first_sign, node.failures.front().time);
    }
    for (const NodeStatus& status : node.statuses) {
      first_sign = std::min(first_sign, status.from);
      first_listing = std::min(first_listing, status.state ? status.from : kDistantFuture);
    }
  }
  cluster.watched = overlap({std::min(first_sign, last_heard), last_heard}, range);
  for (auto& [name, node] : cluster.nodes) {
    node.watched = cluster.watched;
    if (node.statuses.empty() || node.statuses.front().state != NodeState::kUp) {
      continue;
    }
    const Time came_up = node.statuses.front().from;
    if (came_up > first_listing + kHour &&
        (node.failures.empty() || node.failures.front().time >= came_up)) {
      node.watched = overlap(node.watched, {.from = came_up});
    }
  }
}

}  // namespace

RackFinder::RackFinder(const pipeline::Snapshot& snapshot, std::string_view cluster)
    : store_(snapshot.store), cluster_(cluster), racks_{{"", ""}} {
  for (const Rack& rack : spec_of(snapshot, cluster).racks) {
    for (const std::string& node : rack.nodes) {
      racks_.emplace(node, rack.name);
    }
  }
}

std::string_view RackFinder::of(const std::string& node) {
  const auto [entry, is_new] = racks_.try_emplace(node);
  std::string& rack = entry->second;
  if (is_new) {
    state::kNodeStatuses.scan(store_, state::kNodeStatuses.under(cluster_, Name{node}),
                              [&](Name, state::Descending<Time>, NodeStatus&& latest) {
                                rack = std::move(latest.rack);
                                return false;
                              });
  }
  return rack;
}

bool NodeRecord::is_out_at(Time time) const {
  return range_at(out, time) != nullptr;
}

double NodeRecord::days_in_service(TimeRange part) const {
  part = overlap(part, watched);
  Duration in_service = part.to - part.from;
  for (auto down = std::ranges::upper_bound(out, part.from, {}, &TimeRange::to);
       down != out.end() && down->from < part.to; ++down) {
    // Without an end, only the scheduler's word shows that the node is still out.
    if (down->to != kDistantFuture || latest.is_out_of_service() || !history.repairs.empty()) {
      const TimeRange lost = overlap(*down, part);
      in_service -= lost.to - lost.from;
    }
  }
  return to_seconds(in_service) / to_seconds(kDay);
}

ClusterNodes load_nodes(const pipeline::Snapshot& snapshot, const std::string& cluster) {
  ClusterNodes loaded;
  Nodes& nodes = loaded.nodes;
  bool any_state = false;
  state::kNodeStatuses.scan(snapshot.store, state::kNodeStatuses.under(cluster),
                            [&](Name node, state::Descending<Time>, NodeStatus&& status) {
                              any_state = any_state || status.state;
                              nodes[std::string{node}].statuses.push_back(std::move(status));
                            });
  for (auto& [name, history] : load_histories(snapshot.store, cluster)) {
    nodes[name].history = std::move(history);
  }
  for (auto& [name, node] : nodes) {
    std::ranges::reverse(node.statuses);
    if (!node.statuses.empty()) {
      node.latest = node.statuses.back();
      node.latest.hardware = snapshot.site->hardware.canonical(node.latest.hardware);
    }
    find_down_times(snapshot.store, cluster, name, node);
  }
  const ClusterSpec& spec = spec_of(snapshot, cluster);
  add_rack_file(spec, nodes);
  const bool any_job = add_nodes_of_jobs(snapshot.store, cluster, nodes);
  loaded.lacks_sound_nodes =
      !nodes.empty() && !any_state && !any_job && spec.racks.empty() && !spec.gpus;

  // Login and storage nodes are listed too.
  std::erase_if(nodes, [](const auto& node) { return node.second.latest.gpus == 0.; });
  std::vector<double> sizes;
  for (const auto& [name, node] : nodes) {
    if (node.latest.gpus) {
      sizes.push_back(*node.latest.gpus);
    }
  }
  loaded.gpus_per_node = reliability::percentile(sizes, 0.5).value_or(kUsualGpusPerNode);
  loaded.unseen = std::max<std::int64_t>(
      std::llround(spec.gpus.value_or(0) / loaded.gpus_per_node) - std::ssize(nodes), 0);
  return loaded;
}

ClusterNodes load_nodes(const pipeline::Snapshot& snapshot, const std::string& cluster,
                        TimeRange range) {
  ClusterNodes loaded = load_nodes(snapshot, cluster);
  visit_interruptions(snapshot, cluster, range, [&](const JobInterruption& stop) {
    if (stop.interruption.cause != Cause::kNode) {
      return;
    }
    const std::string& name =
        stop.node().empty() && stop.nodes.size() == 1 ? stop.nodes.front() : stop.node();
    if (const auto node = loaded.nodes.find(name); node != loaded.nodes.end()) {
      node->second.failures.push_back({stop.interruption.time});
    }
  });
  for (auto& [name, node] : loaded.nodes) {
    find_failures(node, range);
  }
  mark_shared_failures(loaded.nodes);
  const state::ClusterInfo& info = snapshot.clusters.at(cluster).info;
  find_watched_times(loaded, std::min(info.last_time(), snapshot.now), range);
  return loaded;
}

}  // namespace fleetpulse::query
