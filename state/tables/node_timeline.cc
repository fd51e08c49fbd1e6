#include "state/tables/node_timeline.h"

#include <algorithm>
#include <functional>
#include <iterator>
#include <span>
#include <string>
#include <utility>

#include "state/tables/node_indexes.h"
#include "state/tables/schema.h"

namespace fleetpulse::state {
namespace {

using reliability::Fault;
using reliability::NodeHistory;
using reliability::NodeReader;
using reliability::NodeStatus;
using reliability::Repair;

constexpr std::size_t kNodeEventsPerChunk = 64;
/// A flood of events gets larger chunks, since a late event at its start costs some work for each
/// later chunk.
constexpr std::size_t kEventsPerChunkOfFlood = 1024;
constexpr Duration kLongestChunkOfFlood = kMinute;
/// Events of one instant must share a chunk, so their number is capped. Those that sort first are
/// kept, whatever their order of arrival.
constexpr std::ptrdiff_t kMaxEventsPerInstant = 4096;

std::string key_of(Name cluster, Name node, const Fault& fault) {
  return kFaults.key(cluster, node, fault.id.time, fault.id.gpu, code_of(fault.id));
}

std::string key_of(Name cluster, Name node, const Repair& repair) {
  const std::string category{repair.category ? name_of(*repair.category) : ""};
  return kRepairs.key(cluster, node, repair.time, repair.gpu,
                      repair.check.empty() ? category : category + ' ' + repair.check);
}

void sort(NodeHistory& history) {
  std::ranges::sort(history.faults);
  std::ranges::sort(history.repairs);
  history.repairs.erase(std::ranges::unique(history.repairs).begin(), history.repairs.end());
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

/// The chunks from the one that would hold an event at `time` to the last, then kDistantFuture.
std::vector<Time> chunks_from(Time time, const View& view, Name cluster, Name node) {
  std::vector<Time> chunks{kDistantFuture};
  kNodeReaders.scan_keys(view, kNodeReaders.under(cluster, node), [&](Name, ChunkId chunk) {
    chunks.push_back(chunk.value);
    return chunk.value >= time;
  });
  if (chunks.back() >= time) {
    chunks.push_back(kDistantPast);
  }
  std::ranges::reverse(chunks);
  return chunks;
}

void cap_events_per_instant(std::vector<NodeEvent>& sorted) {
  for (auto first = sorted.begin(); sorted.end() - first > kMaxEventsPerInstant;) {
    const auto end =
        std::ranges::upper_bound(first, sorted.end(), first->time, {}, &NodeEvent::time);
    first = sorted.erase(first + std::min(end - first, kMaxEventsPerInstant), end);
  }
}

/// One reading of a node's timeline: its position, and what it has found so far.
struct Pass {
  NodeReader reader;
  std::optional<NodeStatus> status;  ///< With `from` cleared, so that passes compare equal.
  NodeHistory history;

  void set_status(NodeStatus latest) {
    latest.from = {};
    status = std::move(latest);
  }
};

/// Reads a node's old and new events side by side, one chunk at a time. Once the two readings agree
/// the revision has *settled*, and later chunks need not be read.
class Revision {
 public:
  Revision(Store& store, Name cluster, Name node, const Rules& rules)
      : store_(store), cluster_(cluster), node_(node), rules_(rules) {}

  bool has_settled() const { return old_.reader == new_.reader && old_.status == new_.status; }

  /// Adds `arrivals` to the chunk whose events come after `after` and up to `until`. Unless the
  /// revision has settled, that chunk must directly follow the one revised last. The stored events
  /// in `erased` go first.
  void revise(Time after, Time until, std::span<NodeEvent> arrivals,
              std::optional<TimeRange> erased = std::nullopt) {
    const bool keeps_events = arrivals.empty() && !erased;
    const bool starts_here = has_settled();
    if (starts_here) {
      old_.reader = new_.reader =
          kNodeReaders.get_or_default(store_.view(), cluster_, node_, {after});
    } else {
      kNodeReaders.put(store_, cluster_, node_, {after}, new_.reader);
      if (keeps_events && skip_to(until)) {
        return;
      }
    }
    std::vector events = kNodeEvents.get_or_default(store_.view(), cluster_, node_, {after});
    for (const NodeEvent& event : events) {
      old_.reader.read(event, rules_, old_.history);
    }
    if (keeps_events) {
      index_statuses(after, until, events, starts_here);
      for (const NodeEvent& event : events) {
        new_.reader.read(event, rules_, new_.history);
      }
      return;
    }
    std::ranges::for_each(events, std::bind_front(&Revision::unindex_maintenance, this));
    if (erased) {
      std::erase_if(events, [&](const NodeEvent& event) { return erased->contains(event.time); });
    }
    std::ranges::move(arrivals, std::back_inserter(events));
    reliability::sort_and_merge(events);
    cap_events_per_instant(events);
    std::ranges::for_each(events, std::bind_front(&Revision::index_maintenance, this));
    index_statuses(after, until, events, starts_here);
    read_and_write(after, std::move(events));
  }

  /// The revision must have settled, or have been through the last chunk.
  FaultChanges finish() {
    for (Pass* pass : {&old_, &new_}) {
      // Include open faults. One that is the same in both readings drops out of the difference.
      std::ranges::copy(pass->reader.recent, std::back_inserter(pass->history.faults));
      sort(pass->history);
    }
    const NodeHistory& before = old_.history;
    const NodeHistory& after = new_.history;
    FaultChanges changes{difference(before.faults, after.faults),
                         difference(after.faults, before.faults)};
    replace(store_, cluster_, node_, changes.removed, changes.added);
    const std::vector removed_repairs = difference(before.repairs, after.repairs);
    const std::vector added_repairs = difference(after.repairs, before.repairs);
    replace(store_, cluster_, node_, removed_repairs, added_repairs);
    for (const std::vector<Repair>* repairs : {&removed_repairs, &added_repairs}) {
      if (TimeRange& changed = changes.repairs_changed; !repairs->empty()) {
        changed = {std::min(changed.from, repairs->front().time),
                   std::max(changed.to, repairs->back().time + Duration{1})};
      }
    }
    index_status_changes(store_, cluster_, node_, removed_statuses_, added_statuses_);
    return changes;
  }

 private:
  /// Moves both readings on to the next chunk without reading this one, where that is possible.
  bool skip_to(Time next_chunk) {
    std::optional stored = kNodeReaders.get(store_.view(), cluster_, node_, {next_chunk});
    if (!stored || old_.status != new_.status) {
      return false;
    }
    std::optional carried = reliability::carry_revision(old_.reader, new_.reader, *stored);
    if (!carried) {
      return false;
    }
    old_.reader = *std::move(stored);
    new_.reader = *std::move(carried);
    kNodeStatuses.scan(store_.view(),
                       kNodeStatuses.starting_at(Descending<Time>{next_chunk}, cluster_, node_),
                       [&](Name, Descending<Time>, const NodeStatus& standing) {
                         old_.set_status(standing);
                         new_.set_status(standing);
                         return false;
                       });
    return true;
  }

  bool is_full(const std::vector<NodeEvent>& chunk) const {
    const bool is_flood =
        !chunk.empty() && chunk.back().time - chunk.front().time < kLongestChunkOfFlood;
    return chunk.size() >=
           (is_flood ? kEventsPerChunkOfFlood : kNodeEventsPerChunk) + new_.reader.recent.size();
  }

  /// Splits the chunk where it has grown too long.
  void read_and_write(Time after, std::vector<NodeEvent> events) {
    std::vector<NodeEvent> chunk;
    for (NodeEvent& event : events) {
      if (is_full(chunk) && event.time > chunk.back().time) {
        kNodeEvents.put(store_, cluster_, node_, {after}, chunk);
        after = chunk.back().time;
        kNodeReaders.put(store_, cluster_, node_, {after}, new_.reader);
        chunk.clear();
      }
      new_.reader.read(event, rules_, new_.history);
      chunk.push_back(std::move(event));
    }
    if (chunk.empty()) {  // Its time joins the chunk before.
      kNodeEvents.erase(store_, cluster_, node_, {after});
      kNodeReaders.erase(store_, cluster_, node_, {after});
    } else {
      kNodeEvents.put(store_, cluster_, node_, {after}, chunk);
    }
  }

  /// Replaces the node's statuses within a chunk with those that its `events` give.
  void index_statuses(Time after, Time until, std::span<const NodeEvent> events, bool starts_here) {
    std::optional<NodeStatus> standing;
    std::vector<NodeStatus> stored;
    kNodeStatuses.scan(store_.view(),
                       kNodeStatuses.starting_at(Descending<Time>{until}, cluster_, node_),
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
      kNodeStatuses.erase(store_, cluster_, node_, {status->from});
      removed_statuses_.push_back(*status);
    }
    for (auto status = new_rest; status != statuses.end(); ++status) {
      kNodeStatuses.put(store_, cluster_, node_, {status->from}, *status);
      added_statuses_.push_back(*status);
    }

    if (starts_here && standing) {
      old_.set_status(*standing);
      new_.set_status(*standing);
    }
    if (!stored.empty()) {
      old_.set_status(stored.back());
    }
    if (!statuses.empty()) {
      new_.set_status(statuses.back());
    }
  }

  void index_maintenance(const NodeEvent& event) {
    if (event.type == NodeEventType::kMaintenance) {
      kMaintenance.put(store_, cluster_, event.time, node_, event.kind, event);
    }
  }

  void unindex_maintenance(const NodeEvent& event) {
    if (event.type == NodeEventType::kMaintenance) {
      kMaintenance.erase(store_, cluster_, event.time, node_, event.kind);
    }
  }

  Store& store_;
  Name cluster_;
  Name node_;
  const Rules& rules_;
  Pass old_;
  Pass new_;
  std::vector<NodeStatus> removed_statuses_;
  std::vector<NodeStatus> added_statuses_;
};

}  // namespace

FaultChanges add_node_events(Store& store, Name cluster, Name node, std::vector<NodeEvent> events,
                             const Rules& rules) {
  reliability::sort_and_merge(events);
  const std::vector<Time> chunks = chunks_from(events.front().time, store.view(), cluster, node);
  Revision revision{store, cluster, node, rules};
  auto next = events.begin();
  for (std::size_t index = 0; index + 1 < chunks.size(); ++index) {
    const Time until = chunks[index + 1];
    const auto end = std::ranges::upper_bound(next, events.end(), until, {}, &NodeEvent::time);
    if (next != end || !revision.has_settled()) {
      revision.revise(chunks[index], until, {std::exchange(next, end), end});
    }
  }
  return revision.finish();
}

FaultChanges erase_node_events(Store& store, Name cluster, Name node, TimeRange range,
                               const Rules& rules) {
  const std::vector<Time> chunks =
      chunks_from(std::max(range.from, kDistantPast + Duration{1}), store.view(), cluster, node);
  Revision revision{store, cluster, node, rules};
  for (std::size_t index = 0; index + 1 < chunks.size(); ++index) {
    if (chunks[index] < range.to) {
      revision.revise(chunks[index], chunks[index + 1], {}, range);
    } else if (!revision.has_settled()) {
      revision.revise(chunks[index], chunks[index + 1], {});
    }
  }
  kNodesThinnedUntil.erase(store, cluster, node);
  return revision.finish();
}

FaultChanges erase_node(Store& store, Name cluster, Name node) {
  FaultChanges changes{.repairs_changed = {kDistantPast, kDistantFuture}};
  std::vector<NodeStatus> statuses;
  kNodeStatuses.scan(
      store.view(), kNodeStatuses.under(cluster, node),
      [&](Name, Descending<Time>, NodeStatus&& status) { statuses.push_back(std::move(status)); });
  std::ranges::reverse(statuses);
  kFaults.scan(
      store.view(), kFaults.under(cluster, node),
      [&](Name, Time, Name, Name, Fault&& fault) { changes.removed.push_back(std::move(fault)); });
  std::vector<KeyRange> rows{
      kNodeEvents.under(cluster, node),   kNodeReaders.under(cluster, node),
      kFaults.under(cluster, node),       kRepairs.under(cluster, node),
      kNodeStatuses.under(cluster, node), kNodesThinnedUntil.under(cluster, node)};
  kNodeEvents.scan(store.view(), kNodeEvents.under(cluster, node),
                   [&](Name, ChunkId, const std::vector<NodeEvent>& events) {
                     for (const NodeEvent& event : events) {
                       if (event.type == NodeEventType::kMaintenance) {
                         rows.push_back(kMaintenance.under(cluster, event.time, node));
                       }
                     }
                   });
  for (const KeyRange& range : rows) {
    erase_rows(store, range);
  }
  index_status_changes(store, cluster, node, statuses, {});
  return changes;
}

}  // namespace fleetpulse::state
