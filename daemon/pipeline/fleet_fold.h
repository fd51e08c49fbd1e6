#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "daemon/pipeline/cluster_fold.h"

namespace fleetpulse::pipeline {

/// Every cluster in one store, and the batching of their folds.
class FleetFold {
 public:
  /// Rebuilds the store if it was folded under other rules, or a rebuild was cut short.
  FleetFold(state::Store& store, const Rules& rules, ThroughputObserver observer);

  /// Folds by itself when enough is waiting, and says whether it did.
  bool add(Event&& event);
  void fold();
  void commit();
  bool wants_commit() const;
  void rebuild();

  /// Why the event cannot be added, if retention has sealed its place.
  std::optional<Rejection> refuse(const Event& event);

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
  void erase_derived(const state::View& view, const std::string& cluster);
  void fold_facts(const state::View& facts, const std::string& cluster);
  bool is_fold_due() const;
  void commit_if_large();

  state::Store& store_;
  const Rules& rules_;
  ThroughputObserver observer_;
  std::map<std::string, ClusterFold, std::less<>> clusters_;
  std::size_t waiting_work_ = 0;  // In the units of ClusterFold::add.
  std::size_t open_at_last_fold_ = 0;
  Time next_search_for_silent_ = kDistantPast;  // Spares a flood a search for each event.
};

}  // namespace fleetpulse::pipeline
