#include "answers/reliability/node_records.h"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <ranges>
#include <utility>

#include "answers/reliability/faults.h"
#include "answers/reliability/interruptions.h"
#include "answers/selection.h"
#include "events/node_name.h"
#include "models/reliability/incidents.h"
#include "models/reliability/statistics.h"
#include "state/tables/names.h"
#include "state/tables/schema.h"

namespace fleetpulse::answers {
namespace {

using reliability::Cause;
using reliability::NodeStatus;
using state::Name;
using Nodes = std::map<std::string, NodeRecord>;

/// Signs of trouble on one node this close together are one failure.
constexpr Duration kFailureGap = kHour;
/// A list of nodes takes no longer than this to arrive.
constexpr Duration kListingTime = kHour;
/// A node is removed once so many polls have listed other nodes and left it out.
constexpr int kMissedPolls = 3;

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

void add_rack_file(const state::View& view, Name cluster, const ClusterSpec& spec, Nodes& nodes) {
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

/// A node that goes by its full name takes the states of the bare name, if it has none of its own.
void lend_states_of_bare_names(Nodes& nodes) {
  for (auto& [name, node] : nodes) {
    const Name short_name = short_node_name(name);
    const auto bare = short_name == name ? nodes.end() : nodes.find(std::string{short_name});
    if (bare != nodes.end() && !bare->second.statuses.empty() &&
        std::ranges::none_of(node.statuses,
                             [](const NodeStatus& each) { return each.state.has_value(); })) {
      node.statuses = bare->second.statuses;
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

/// A node that has been removed no longer awaits repair.
void remove_at(Time time, NodeRecord& node) {
  node.in_cluster.to = time;
  for (std::vector<TimeRange>* const outages : {&node.broken, &node.out}) {
    std::erase_if(*outages, [&](TimeRange outage) { return outage.from >= time; });
    if (!outages->empty()) {
      outages->back().to = std::min(outages->back().to, time);
    }
  }
}

/// Ends `in_cluster` at the first missed poll, for the nodes that polls have stopped listing.
/// Returns whether the cluster's nodes are polled at all.
bool find_removed(const state::View& view, Name cluster, Nodes& nodes) {
  std::vector<std::pair<Nodes::value_type*, TimeRange>> polled;
  Time last_poll = kDistantPast;
  for (auto& entry : nodes) {
    if (entry.second.latest.state != NodeState::kUp) {
      continue;
    }
    if (const std::optional<TimeRange> polls = last_polls(view, cluster, entry.first)) {
      polled.emplace_back(&entry, *polls);
      last_poll = std::max(last_poll, polls->to);
    }
  }
  for (const auto& [entry, polls] : polled) {
    const Duration interval = polls.to - polls.from;
    if (last_poll - polls.to >= std::max(kMissedPolls * interval, kListingTime) &&
        !takes_job_after(view, cluster, entry->first, polls.to + interval)) {
      remove_at(polls.to + interval, entry->second);
    }
  }
  return !polled.empty();
}

/// Null if it has stated none.
const NodeStatus* first_state(const NodeRecord& node) {
  const auto found = std::ranges::find_if(
      node.statuses, [](const NodeStatus& status) { return status.state.has_value(); });
  return found == node.statuses.end() ? nullptr : &*found;
}

/// A feed that reports only changes says `up` after trouble, so this takes a list of all nodes.
bool was_first_listed_up(const NodeRecord& node) {
  const NodeStatus* const first = first_state(node);
  return first != nullptr && first->state == NodeState::kUp &&
         (node.history.faults.empty() || node.history.faults.front().id.time > first->from);
}

/// Begins `in_cluster` when the node was first heard of, for those that the first list of nodes
/// lacked. Unless nodes are polled, one that is first heard of in trouble was there all along.
void find_added(Nodes& nodes, bool is_polled) {
  Time first_listing = kDistantFuture;
  for (const auto& [name, node] : nodes) {
    if (was_first_listed_up(node)) {
      first_listing = std::min(first_listing, first_state(node)->from);
    }
  }
  for (auto& [name, node] : nodes) {
    if (is_polled ? node.latest.state.has_value() : was_first_listed_up(node)) {
      const Time first_sign =
          std::min(node.statuses.front().from, node.first_job.value_or(kDistantFuture));
      node.in_cluster.from = first_sign > first_listing + kListingTime ? first_sign : kDistantPast;
    }
  }
}

std::optional<share::ClusterSize> size_of(const ClusterNodes& cluster, const ClusterSpec& spec) {
  std::vector<share::Installed> parts;
  bool is_stated = false;
  for (const auto& [name, node] : cluster.nodes) {
    std::ranges::move(node.installed(cluster.gpus_per_node), std::back_inserter(parts));
    is_stated = is_stated || node.latest.gpus;
  }
  if (!spec.gpus) {
    return is_stated && !cluster.lacks_sound_nodes ? std::optional{share::sum_of(parts)}
                                                   : std::nullopt;
  }
  const share::ClusterSize configured{*spec.gpus, spec.gpus_from};
  return spec.gpus_from.empty()
             ? share::anchored(share::sum_of(parts), *spec.gpus).value_or(configured)
             : configured;
}

/// Failures would be seen from when any node was first heard of.
void find_watched_times(ClusterNodes& cluster, Time last_heard, TimeRange range) {
  Time first_sign = last_heard;
  for (const auto& [name, node] : cluster.nodes) {
    if (!node.failures.empty()) {
      first_sign = std::min(first_sign, node.failures.front().time);
    }
    if (!node.statuses.empty()) {
      first_sign = std::min(first_sign, node.statuses.front().from);
    }
  }
  cluster.watched = overlap({first_sign, last_heard}, range);
  for (auto& [name, node] : cluster.nodes) {
    node.watched = overlap(cluster.watched, node.in_cluster);
  }
}

double days_of(TimeRange range) {
  return to_seconds(range.to - range.from) / to_seconds(kDay);
}

/// The node-days that the cluster's size implies beyond those of the nodes that are known.
double unseen_days_of(const ClusterNodes& cluster) {
  double days = 0;
  for (const auto& [part, gpus] : cluster.size->parts_of(cluster.watched)) {
    days += std::round(gpus / cluster.gpus_per_node) * days_of(part);
  }
  for (const auto& [name, node] : cluster.nodes) {
    days -= days_of(node.watched);
  }
  return std::max(days, 0.);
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
  for (const Rack& rack : spec_of(snapshot, cluster).racks) {
    for (const std::string& node : nodes_in_rack(store_, cluster, rack)) {
      racks_.emplace(node, rack.name);
    }
  }
}

std::string_view RackFinder::of(const std::string& node) {
  const auto [entry, is_new] = racks_.try_emplace(node);
  std::string& rack = entry->second;
  const auto of_bare_name = racks_.find(std::string{short_node_name(node)});
  if (is_new && of_bare_name != racks_.end() && of_bare_name != entry) {
    rack = of_bare_name->second;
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

bool NodeRecord::is_out_at(Time time) const {
  return range_at(out, time) != nullptr;
}

std::span<const TimeRange> NodeRecord::outages_of_known_length() const {
  const bool would_report_return = latest.state || !history.repairs.empty() || first_job;
  const bool is_open = !out.empty() && out.back().to == kDistantFuture;
  return std::span{out}.first(out.size() - (is_open && !would_report_return ? 1 : 0));
}

std::vector<share::Installed> NodeRecord::installed(double usual_gpus) const {
  std::vector<share::Installed> parts;
  for (const NodeStatus& status : statuses) {
    if (status.gpus && parts.empty()) {
      parts.push_back({in_cluster, *status.gpus});
    } else if (status.gpus && status.gpus != parts.back().gpus &&
               in_cluster.contains(status.from)) {
      parts.back().during.to = status.from;
      parts.push_back({{status.from, in_cluster.to}, *status.gpus});
    }
  }
  if (parts.empty()) {
    parts.push_back({in_cluster, latest.gpus.value_or(usual_gpus)});
  }
  return parts;
}

double NodeRecord::days_in_service(TimeRange part) const {
  part = overlap(part, watched);
  Duration in_service = part.to - part.from;
  const std::span outages = outages_of_known_length();
  for (auto down = std::ranges::upper_bound(outages, part.from, {}, &TimeRange::to);
       down != outages.end() && down->from < part.to; ++down) {
    const TimeRange lost = overlap(*down, part);
    in_service -= lost.to - lost.from;
  }
  return to_seconds(in_service) / to_seconds(kDay);
}

ClusterNodes load_nodes(const state::Snapshot& snapshot, const std::string& cluster) {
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
  lend_states_of_bare_names(nodes);
  for (auto& [name, node] : nodes) {
    std::ranges::reverse(node.statuses);
    if (!node.statuses.empty()) {
      node.latest = node.statuses.back();
      node.latest.hardware = snapshot.site->hardware.canonical(node.latest.hardware);
    }
    find_down_times(snapshot.store, cluster, name, node);
  }
  const ClusterSpec& spec = spec_of(snapshot, cluster);
  add_rack_file(snapshot.store, cluster, spec, nodes);
  const bool any_job = add_nodes_of_jobs(snapshot.store, cluster, nodes);
  loaded.lacks_sound_nodes =
      !nodes.empty() && !any_state && !any_job && spec.racks.empty() && !spec.gpus;

  // Login and storage nodes are listed too.
  std::erase_if(nodes, [](const auto& entry) {
    return entry.second.latest.gpus == 0. &&
           std::ranges::none_of(entry.second.statuses,
                                [](const NodeStatus& status) { return status.gpus > 0.; });
  });
  find_added(nodes, find_removed(snapshot.store, cluster, nodes));
  std::vector<double> sizes;
  for (const auto& [name, node] : nodes) {
    if (node.latest.gpus > 0.) {
      sizes.push_back(*node.latest.gpus);
    }
  }
  loaded.gpus_per_node = reliability::percentile(sizes, 0.5).value_or(kUsualGpusPerNode);
  loaded.size = size_of(loaded, spec);
  if (spec.gpus) {
    const auto known = std::ranges::count_if(
        nodes, [&](const auto& entry) { return entry.second.in_cluster.to > snapshot.now; });
    loaded.unseen = std::max<std::int64_t>(
        std::llround(loaded.size->at(snapshot.now) / loaded.gpus_per_node) - known, 0);
  }
  return loaded;
}

ClusterNodes load_nodes(const state::Snapshot& snapshot, const std::string& cluster,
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
  loaded.unseen_days = spec_of(snapshot, cluster).gpus ? unseen_days_of(loaded) : 0;
  return loaded;
}

}  // namespace fleetpulse::answers
