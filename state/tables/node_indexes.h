#pragma once

#include <absl/container/btree_set.h>
#include <absl/container/flat_hash_map.h>
#include <absl/container/inlined_vector.h>

#include <array>
#include <cstdint>
#include <functional>
#include <string>
#include <tuple>
#include <vector>

#include "state/tables/node_timeline.h"
#include "state/tables/schema.h"

// Faults, repairs and statuses are stored by node. These tables let a question about recent times
// find its part of them without reading the rest.

namespace fleetpulse::state {

/// By last report, then as in kFaults: the fault's FaultCategory.
inline constexpr Table<std::uint64_t, Time, Name, Time, Name, Name> kFaultsByLastReport{'\x90'};

/// Why a node was out of service for a spell: see reliability::Downtime.
enum class Spell : std::uint8_t { kFaulted, kDown, kDrained };

/// By Spell, end (kDistantFuture while it lasts), start and node, and for a fault the rest of its
/// key in kFaults. One node's spells may overlap. The values are empty.
inline constexpr Table<std::string, std::int64_t, Descending<Time>, Descending<Time>, Name, Time,
                       Name, Name>
    kSpells{'\x91'};

/// By node and time: of kNodeStatuses, only each node's first, its first with a state, its latest,
/// and those that change its GPUs.
inline constexpr Table<reliability::NodeStatus, Name, Time> kNodeOutlines{'\x92'};

/// Visits the spells of one kind that end from `since` to `until`, the latest end first, while
/// `visit` returns true.
void visit_spells(const View& view, Name cluster, Spell kind, Time since,
                  const std::function<bool(Name node, TimeRange)>& visit,
                  Time until = kDistantFuture);

/// The rows of a table by node that are under a short name, and under that name with any domain.
template <class ByNode, class... Leading>
std::array<KeyRange, 2> under_every_name(const ByNode& table, const std::string& short_name,
                                         Name cluster, const Leading&... leading) {
  // A slash sorts just after a dot.
  return {table.under(cluster, leading..., Name{short_name}),
          KeyRange{table.under(cluster, leading..., Name{short_name + '.'}).from,
                   table.under(cluster, leading..., Name{short_name + '/'}).from}};
}

/// The time for which a fault that needs a reset kept `node` down: until a repair or the start of
/// an attempt, under any name that the node may have.
TimeRange faulted_spell(const View& view, Name cluster, Name node, const reliability::Fault& fault);

/// The last part of a fault's key in kFaults.
std::string code_of(const reliability::FaultId& fault);

/// Updates kNodeOutlines, and the spells of states, once a node's rows of kNodeStatuses have been
/// changed. Both lists are in time order.
void index_status_changes(Store& store, Name cluster, Name node,
                          const std::vector<reliability::NodeStatus>& removed,
                          const std::vector<reliability::NodeStatus>& added);

/// Keeps one cluster's kFaultsByLastReport and faulted spells up to date: `note` what a fold has
/// stored, then `flush`. It has every spell's times in memory, so that the start of an attempt on a
/// sound node costs no search of the store.
class FaultIndexer {
 public:
  /// Takes up what is stored. `cluster` must outlive the indexer.
  FaultIndexer(Store& store, Name cluster);

  void note(Name node, const FaultChanges& changes);
  void note(const goodput::Amendment& amendment);
  void flush();

 private:
  using Spells = absl::InlinedVector<TimeRange, 1>;  // In order of end.

  void add(Name node, const reliability::FaultId& fault, TimeRange spell);
  void remove(Name node, const reliability::FaultId& fault, TimeRange spell);
  /// Marks the spells whose end may move if a repair or start comes or goes in [first, last].
  void doubt(Name node, Time first, Time last);

  Store& store_;
  Name cluster_;
  absl::flat_hash_map<std::size_t, Spells> spells_;  // By the hash of the node's short name.
  absl::btree_set<std::tuple<std::string, Time, Time>> doubted_;  // Short name, start and end.
};

}  // namespace fleetpulse::state
