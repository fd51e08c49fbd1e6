#include "state/node_timeline.h"

#include <algorithm>
#include <iterator>
#include <span>
#include <string>

#include "state/schema.h"

namespace fleetpulse::state {
namespace {

using reliability::Fault;
using reliability::NodeHistory;
using reliability::NodeReader;
using reliability::NodeStatus;
using reliability::Repair;

constexpr std::size_t kEventsPerChunk = 64;

std::string key_of(Name cluster, Name node, const Fault& fault) {
  const auto& id = fault.id;
  return kFaults.key(cluster, node, id.time, id.gpu,
                     id.xid ? std::to_string(*id.xid) : std::string{name_of(id.category)});
}

std::string key_of(Name cluster, Name node, const Repair& repair) {
  return kRepairs.key(cluster, node, repair.time, repair.gpu,
                      repair.category ? name_of(*repair.category) : "");
}

/// Adds the faults that are still open, and sorts.
NodeHistory finished(NodeHistory history, const NodeReader& reader) {
  std::ranges::copy(reader.recent, std::back_inserter(history.faults));
  std::ranges::sort(history.faults);
  std::ranges::sort(history.repairs);
  history.repairs.erase(std::ranges::unique(history.repairs).begin(), history.repairs.end());
  return history;
}

template <class Item>
std::vector<Item> difference(const std::vector<Item>& items, const std::vector<Item>& less) {
  std::vector<Item> left;
  std::ranges::set_difference(items, less, std::back_inserter(left));
  return left;
}

template <class Item>
void replace(Store& store, Name cluster, Name node, const std::vector<Item>& removed,
             const std::vector<Item>& added) {
  for (const Item& item : removed) {
    store.erase(key_of(cluster, node, item));
  }
  for (const Item& item : added) {
    store.put(key_of(cluster, node, item), encode(item));
  }
}

/// The end of a node's timeline, taken out of the store.
struct Rewound {
  Time after = kDistantPast;
  std::vector<NodeEvent> events;
};

Rewound rewind(Store& store, Name cluster, Name node, Time earliest) {
  Rewound rewound;
  std::vector<Time> later_chunks;
  kNodeEvents.scan(store.view(), kNodeEvents.under(cluster, node),
                   [&](Name, ChunkId chunk, std::vector<NodeEvent>&& events) {
                     std::ranges::move(events, std::back_inserter(rewound.events));
                     if (chunk.value < earliest) {
                       rewound.after = chunk.value;
                       return false;
                     }
                     later_chunks.push_back(chunk.value);
                     return true;
                   });
  for (const Time chunk : later_chunks) {
    kNodeEvents.erase(store, cluster, node, {chunk});
    kNodeReaders.erase(store, cluster, node, {chunk});
  }
  reliability::sort_and_merge(rewound.events);
  return rewound;
}

/// Replaces the node's statuses after `after` with those that `events`, all of its later ones,
/// give.
void index_statuses(Store& store, Name cluster, Name node, Time after,
                    std::span<const NodeEvent> events) {
  std::optional<NodeStatus> standing;
  std::vector<NodeStatus> stored;
  kNodeStatuses.scan(store.view(), kNodeStatuses.under(cluster, node),
                     [&](Name, Descending<Time>, NodeStatus&& status) {
                       if (status.from <= after) {
                         standing = std::move(status);
                         return false;
                       }
                       stored.push_back(std::move(status));
                       return true;
                     });
  std::ranges::reverse(stored);
  const std::vector<NodeStatus> statuses = reliability::status_changes(standing, events);
  const auto [old_rest, new_rest] = std::ranges::mismatch(stored, statuses);
  for (auto status = old_rest; status != stored.end(); ++status) {
    kNodeStatuses.erase(store, cluster, node, {status->from});
  }
  for (auto status = new_rest; status != statuses.end(); ++status) {
    kNodeStatuses.put(store, cluster, node, {status->from}, *status);
  }
}

void index_maintenance(Store& store, Name cluster, Name node, Time earliest,
                       std::span<const NodeEvent> events) {
  for (const NodeEvent& event : events) {
    if (event.type == NodeEventType::kMaintenance && event.time >= earliest) {
      kMaintenance.put(store, cluster, event.time, node, event.kind, event);
    }
  }
}

}  // namespace

FaultChanges add_node_events(Store& store, Name cluster, Name node, std::vector<NodeEvent> events,
                             const Rules& rules) {
  const Time earliest = std::ranges::min_element(events, {}, &NodeEvent::time)->time;
  Rewound stored = rewind(store, cluster, node, earliest);
  const NodeReader entry =
      kNodeReaders.get(store.view(), cluster, node, {stored.after}).value_or(NodeReader{});

  NodeReader reader = entry;
  NodeHistory before;
  for (const NodeEvent& event : stored.events) {
    reader.read(event, rules, before);
  }
  before = finished(std::move(before), reader);

  std::ranges::move(events, std::back_inserter(stored.events));
  reliability::sort_and_merge(stored.events);
  index_statuses(store, cluster, node, stored.after, stored.events);
  index_maintenance(store, cluster, node, earliest, stored.events);
  reader = entry;
  NodeHistory after;
  std::vector<NodeEvent> chunk;
  for (NodeEvent& event : stored.events) {
    if (chunk.size() >= kEventsPerChunk + reader.recent.size() && event.time > chunk.back().time) {
      kNodeEvents.put(store, cluster, node, {stored.after}, chunk);
      stored.after = chunk.back().time;
      kNodeReaders.put(store, cluster, node, {stored.after}, reader);
      chunk.clear();
    }
    reader.read(event, rules, after);
    chunk.push_back(std::move(event));
  }
  kNodeEvents.put(store, cluster, node, {stored.after}, chunk);
  after = finished(std::move(after), reader);

  FaultChanges changes{difference(before.faults, after.faults),
                       difference(after.faults, before.faults)};
  replace(store, cluster, node, changes.removed, changes.added);
  replace(store, cluster, node, difference(before.repairs, after.repairs),
          difference(after.repairs, before.repairs));
  return changes;
}

}  // namespace fleetpulse::state
