#include "models/reliability/cluster_nodes.h"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <utility>

#include "base/statistics.h"
#include "events/node_name.h"
#include "models/reliability/incidents.h"

namespace fleetpulse::reliability {
namespace {

/// Signs of trouble on one node this close together are one failure.
constexpr Duration kFailureGap = kHour;
/// A list of all nodes takes no longer than this to arrive.
constexpr Duration kListingTime = kHour;
/// A node is removed once this many polls have listed other nodes and left it out.
constexpr int kMissedPolls = 3;

double days_of(TimeRange range) {
  return to_seconds(range.to - range.from) / to_seconds(kDay);
}

/// The first status with a state, or null.
const NodeStatus* first_state(const NodeRecord& node) {
  const auto found = std::ranges::find_if(
      node.statuses, [](const NodeStatus& status) { return status.state.has_value(); });
  return found == node.statuses.end() ? nullptr : &*found;
}

/// Whether the node was reported `up` before any trouble. Only a list of all nodes does that, since
/// a feed of changes says `up` only after trouble.
bool was_first_listed_up(const NodeRecord& node) {
  const NodeStatus* const first = first_state(node);
  return first != nullptr && first->state == NodeState::kUp &&
         (node.history.faults.empty() || node.history.faults.front().id.time > first->from);
}

/// Sets `in_cluster.from` for nodes that joined after the first list of all nodes. Without polling,
/// a node whose first report is of trouble is assumed to have been there from the start.
void find_added(NodeRecords& nodes, bool is_polled) {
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
             ? share::reconcile_size(share::sum_of(parts), *spec.gpus).value_or(configured)
             : configured;
}

/// Merges fatal faults, changes to `down` and what jobs said into one failure each time the node
/// broke.
void merge_signs_of_failure(NodeRecord& node, TimeRange range) {
  std::vector<NodeFailure> signs;
  for (const Fault& fault : node.history.faults) {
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
    if (const TimeRange* down = range_at(node.downtime.broken, sign.time);
        down != nullptr && down->to != kDistantFuture) {
      same_until = std::max(same_until, down->to);
    }
  }
  std::erase_if(node.failures, [&](const NodeFailure& each) { return !range.contains(each.time); });
}

void mark_shared_failures(NodeRecords& nodes) {
  std::vector<Symptom> symptoms;
  std::vector<NodeFailure*> failures;
  for (auto& [name, node] : nodes) {
    for (NodeFailure& failure : node.failures) {
      symptoms.push_back({failure.time, failure.cause, {}, name, node.latest.rack});
      failures.push_back(&failure);
    }
  }
  for (const SymptomGroup& group : group_symptoms(symptoms)) {
    for (const std::size_t member : group.members) {
      failures[member]->is_shared = group.scope != Scope::kNode;
    }
  }
}

/// Sets the observation periods (`watched`), which begin at the first status or failure of any
/// node.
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

bool NodeRecord::is_out_at(Time time) const {
  return range_at(downtime.out_of_service, time) != nullptr;
}

std::span<const TimeRange> NodeRecord::outages_of_known_length() const {
  const std::span out = downtime.out_of_service;
  const bool would_report_return = latest.state || !history.repairs.empty() || first_job;
  const bool is_open = !out.empty() && out.back().to == kDistantFuture;
  return out.first(out.size() - (is_open && !would_report_return ? 1 : 0));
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

void share_repairs_among_names(std::map<std::string, NodeHistory>& nodes) {
  std::map<std::string_view, std::vector<std::string>> names_by_short_name;
  for (const auto& [name, history] : nodes) {
    if (const std::string_view short_name = short_node_name(name); short_name != name) {
      names_by_short_name[short_name].push_back(name);
    }
  }
  for (auto& [short_name, names] : names_by_short_name) {
    std::map<std::string, std::vector<Repair>> own;
    names.emplace_back(short_name);
    for (const std::string& name : names) {
      own[name] = nodes[name].repairs;
    }
    for (const std::string& name : names) {
      std::vector<Repair>& repairs = nodes[name].repairs;
      for (const auto& [other, theirs] : own) {
        if (other != name && may_be_same_node(name, other)) {
          repairs.insert(repairs.end(), theirs.begin(), theirs.end());
        }
      }
      std::ranges::sort(repairs);
    }
    if (nodes[names.back()].faults.empty()) {
      nodes.erase(names.back());
    }
  }
}

void inherit_states_of_short_names(NodeRecords& nodes) {
  for (auto& [name, node] : nodes) {
    const std::string_view short_name = short_node_name(name);
    const auto other = short_name == name ? nodes.end() : nodes.find(std::string{short_name});
    if (other != nodes.end() && !other->second.statuses.empty() && first_state(node) == nullptr) {
      node.statuses = other->second.statuses;
      node.downtime = other->second.downtime;
    }
  }
}

void find_membership(NodeRecords& nodes, const std::map<std::string, TimeRange>& last_polls,
                     const std::function<bool(const std::string& node, Time)>& takes_job_after) {
  Time latest_poll = kDistantPast;
  for (const auto& [name, polls] : last_polls) {
    latest_poll = std::max(latest_poll, polls.to);
  }
  for (const auto& [name, polls] : last_polls) {
    const Duration interval = polls.to - polls.from;
    const Time first_missed = polls.to + interval;
    if (latest_poll - polls.to >= std::max(kMissedPolls * interval, kListingTime) &&
        !takes_job_after(name, first_missed)) {
      NodeRecord& removed = nodes.at(name);
      removed.in_cluster.to = first_missed;
      removed.downtime.end_at(first_missed);
    }
  }
  find_added(nodes, !last_polls.empty());
}

void find_size(ClusterNodes& cluster, const ClusterSpec& spec, Time now) {
  std::vector<double> sizes;
  std::int64_t present = 0;
  for (const auto& [name, node] : cluster.nodes) {
    if (node.latest.gpus > 0.) {
      sizes.push_back(*node.latest.gpus);
    }
    present += node.in_cluster.to > now ? 1 : 0;
  }
  cluster.gpus_per_node = percentile(sizes, 0.5).value_or(kUsualGpusPerNode);
  cluster.size = size_of(cluster, spec);
  if (spec.gpus) {
    cluster.unseen = std::max<std::int64_t>(
        std::llround(cluster.size->at(now) / cluster.gpus_per_node) - present, 0);
  }
}

void find_failures(ClusterNodes& cluster, const ClusterSpec& spec, TimeRange range,
                   Time last_heard) {
  for (auto& [name, node] : cluster.nodes) {
    merge_signs_of_failure(node, range);
  }
  mark_shared_failures(cluster.nodes);
  find_watched_times(cluster, last_heard, range);
  cluster.unseen_days = spec.gpus ? unseen_days_of(cluster) : 0;
}

}  // namespace fleetpulse::reliability
