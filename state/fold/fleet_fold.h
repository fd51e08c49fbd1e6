#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "state/fold/cluster_fold.h"
#include "state/fold/node_namer.h"
#include "state/fold/unassigned_events.h"

namespace fleetpulse::state {

class ClusterChooser;

/// Every cluster in one store, which of them an event belongs to, and the batching of their folds.
class FleetFold {
 public:
  /// Rebuilds the store if it was folded under other rules, or a rebuild was cut short.
  FleetFold(Store& store, const Rules& rules, ThroughputObserver observer);

  /// Folds by itself when enough is waiting, and says whether it did.
  bool add(Event&& event);
  void fold();
  void commit();
  bool wants_commit() const;
  void rebuild();

  /// Until the next call of `fold` or `commit`, strays are given no cluster. Files can then come in
  /// any order, since every cluster that knows a node has said so by the time that it is chosen.
  void defer_cluster_assignment() { defers_assignment_ = true; }

  /// Has the next fold look for a cluster for all that is stored in `default`.
  void reconsider_unassigned() { unassigned_.reconsider_all(); }

  /// Why the event cannot be added, if retention has sealed its assign.
  std::optional<Rejection> reject_if_sealed(const Event& event);

  /// Takes some attempts that were long silent by `time` out of memory, and so out of
  /// `open_attempts`. Returns false if there are none.
  bool release_silent_attempts(Time time);

  /// By cluster, as of the last fold. See ClusterFold::open_attempts.
  std::map<std::string_view, std::size_t> open_attempts() const;

  /// See Pipeline::apply_retention.
  bool apply_retention(Duration retention, Time now);

  /// Nothing may await a fold.
  std::map<std::string, ClusterSnapshot, std::less<>> snapshot() const;

 private:
  ClusterFold& cluster(const std::string& name);
  NodeNamer& namer(const std::string& cluster);
  bool has_named_cluster() const;
  void add_to_its_cluster(Event&& event, bool names_cluster);
  void fold_clusters();

  // These are in moves.cc.
  void assign_clusters();
  void assign_held_events();
  bool assign(const Subject& subject, std::vector<Event>& events, ClusterChooser& batch);
  void assign_held_lists();
  void drop_listing(const Subject& subject, std::vector<Event>& moved);
  void commit_move_if_large();
  void add_again(std::vector<Event> events);
  void refold_split_nodes();
  std::vector<Event> movable_events(const std::string& cluster, const Subject& subject);
  void erase(const std::string& cluster, const Subject& subject);
  ClusterChooser chooser() const;

  void erase_derived(const View& view, const std::string& cluster);
  void fold_facts(const View& facts, const std::string& cluster);
  bool is_fold_due() const;
  void commit_if_large();

  Store& store_;
  const Rules& rules_;
  ThroughputObserver observer_;
  std::map<std::string, ClusterFold, std::less<>> clusters_;
  std::map<std::string, NodeNamer, std::less<>> namers_;  // By cluster.
  UnassignedEvents unassigned_{store_};
  bool defers_assignment_ = false;
  std::size_t waiting_work_ = 0;  // In the units of ClusterFold::add.
  std::size_t open_at_last_fold_ = 0;
  Time next_search_for_silent_ = kDistantPast;  // Spares a flood a search for each event.
};

}  // namespace fleetpulse::state
