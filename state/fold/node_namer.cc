#include "state/fold/node_namer.h"

#include <algorithm>
#include <map>
#include <memory>
#include <ranges>
#include <utility>

#include "events/node_name.h"
#include "state/tables/job_timeline.h"
#include "state/tables/names.h"
#include "state/tables/schema.h"

namespace fleetpulse::state {
namespace {

/// Maps a node's name to the names that replace it.
using Renames = std::multimap<std::string, std::string, std::less<>>;

void rename_nodes(const Renames& renames, JobEvent& event) {
  if (const auto [first, last] = renames.equal_range(event.node); first != last) {
    event.node = first->second;
  }
  if (renames.empty() || !event.descriptors) {
    return;
  }
  Descriptors renamed = *event.descriptors;
  for (std::string& node : std::exchange(renamed.nodes, {})) {
    const auto [first, last] = renames.equal_range(node);
    for (const auto& [from, to] : std::ranges::subrange(first, last)) {
      renamed.nodes.push_back(to);
    }
    if (first == last) {
      renamed.nodes.push_back(std::move(node));
    }
  }
  std::ranges::sort(renamed.nodes);
  renamed.nodes.erase(std::ranges::unique(renamed.nodes).begin(), renamed.nodes.end());
  event.descriptors = std::make_shared<const Descriptors>(std::move(renamed));
}

}  // namespace

NodeNamer::NodeNamer(Store& store, std::string cluster)
    : NodeNames(store.view(), std::move(cluster)), store_(store) {}

NodeNames::NodeNames(const View& view, std::string cluster)
    : view_(view), cluster_(std::move(cluster)) {
  kFullNodeNames.scan_keys(view, kFullNodeNames.under(cluster_),
                           [&](Name, Name full_name) { note(std::string{full_name}); });
  close_splits();
}

bool NodeNames::note(const std::string& full_name) {
  const std::string_view short_name = short_node_name(full_name);
  Domains& domains = domains_[std::string{short_name}];
  if (domains.is_split) {
    return true;
  }
  if (!domains.longest.empty() && !may_be_same_node(domains.longest, full_name)) {
    new_splits_.emplace_back(short_name);
    domains.is_split = true;
  } else if (full_name.size() > domains.longest.size()) {
    domains.longest = full_name;
  }
  return domains.is_split;
}

void NodeNames::close_splits() {
  for (const std::string& short_name : std::exchange(new_splits_, {})) {
    domains_[short_name].longest.clear();
  }
}

void NodeNamer::store_once(const std::string& full_name, bool names_cluster,
                           const JobMessage* message) {
  const Name short_name = short_node_name(full_name);
  if (stored_lately_.insert(full_name, names_cluster) &&
      (names_cluster || !kFullNodeNames.contains(store_.view(), cluster_, short_name, full_name))) {
    kFullNodeNames.put(store_, cluster_, short_name, full_name,
                       std::string{names_cluster ? "" : kSeenIndirectly});
  }
  if (message != nullptr && stored_lately_.insert(full_name, message->job)) {
    kFullNodeNamesOfJobs.put(store_, cluster_, message->job, full_name, {});
  }
}

void NodeNamer::rename(Event& event, bool names_cluster) {
  auto* const message = std::get_if<JobMessage>(&event.body);
  for (const std::string& full_name : event.full_node_names) {
    note(full_name);
    store_once(full_name, names_cluster, message);
  }
  // Rename in a second pass, since one list of nodes may hold both names that cause a split.
  Renames renames;
  for (const std::string& full_name : event.full_node_names) {
    if (note(full_name)) {
      renames.emplace(short_node_name(full_name), full_name);
    }
  }
  if (message != nullptr) {
    rename_nodes(renames, message->event);
  } else if (auto* const sample = std::get_if<GpuSample>(&event.body)) {
    sample->node = renames.empty() ? sample->node : renames.begin()->second;
  } else if (auto* const of_node = std::get_if<NodeEvent>(&event.body);
             of_node != nullptr && !event.full_node_names.empty()) {
    of_node->full_name = event.full_node_names.front();
    if (!renames.empty()) {
      of_node->node = of_node->full_name;
    }
  }
}

std::vector<Event> NodeNames::events_of_job(Name job, TimeRange range) const {
  Renames to_full;
  Renames to_short;
  if (!domains_.empty()) {
    kFullNodeNamesOfJobs.scan_keys(view_, kFullNodeNamesOfJobs.under(cluster_, job),
                                   [&](Name, Name full_name) {
                                     const std::string short_name{short_node_name(full_name)};
                                     const Domains& domains = domains_.at(short_name);
                                     if (may_be_same_node(domains.longest, full_name)) {
                                       to_full.emplace(short_name, full_name);
                                     }
                                     if (domains.is_split) {
                                       to_full.emplace(full_name, full_name);
                                       to_short.emplace(full_name, short_name);
                                     }
                                   });
  }

  std::vector<Event> events;
  const auto add = [&](const JobEvent& stored) {
    if (!range.contains(stored.time)) {
      return;
    }
    Event& event = events.emplace_back(Event{cluster_, JobMessage{std::string{job}, stored}});
    for (const Name node : node_names_of(event)) {
      const auto [first, last] = to_full.equal_range(node);
      for (const auto& [from, full_name] : std::ranges::subrange(first, last)) {
        event.full_node_names.push_back(full_name);
      }
    }
    rename_nodes(to_short, std::get<JobMessage>(event.body).event);
  };
  kJobEvents.scan(view_, kJobEvents.starting_at(ChunkId{range.to}, cluster_, job),
                  [&](Name, ChunkId chunk, const std::vector<JobEvent>& stored) {
                    std::ranges::for_each(stored | std::views::reverse, add);
                    return chunk.value >= range.from;
                  });
  const std::vector backfilled = kBackfilledEvents.get_or_default(view_, cluster_, job);
  std::ranges::for_each(backfilled | std::views::reverse, add);
  std::ranges::reverse(events);
  return events;
}

std::vector<Event> NodeNames::events_of_node(Name node, TimeRange range) const {
  std::vector<Event> events;
  kNodeEvents.scan(view_, kNodeEvents.starting_at(ChunkId{range.to}, cluster_, node),
                   [&](Name, ChunkId id, std::vector<NodeEvent>&& chunk) {
                     std::erase_if(
                         chunk, [&](const NodeEvent& each) { return !range.contains(each.time); });
                     for (NodeEvent& stored : chunk | std::views::reverse) {
                       Event& event = events.emplace_back(Event{cluster_});
                       if (!stored.full_name.empty()) {
                         stored.node = short_node_name(stored.full_name);
                         event.full_node_names = {std::exchange(stored.full_name, {})};
                       }
                       event.body = std::move(stored);
                     }
                     return id.value >= range.from;
                   });
  std::ranges::reverse(events);
  return events;
}

void NodeNamer::forget_job(Name job) {
  if (domains_.empty()) {
    return;
  }
  for (const std::string& key : erase_rows(store_, kFullNodeNamesOfJobs.under(cluster_, job))) {
    const auto [its_job, full_name] = kFullNodeNamesOfJobs.parts_of(key);
    stored_lately_.erase(std::string{full_name}, std::string{job});
  }
}

}  // namespace fleetpulse::state
