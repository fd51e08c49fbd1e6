#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <string>

#include "daemon/pipeline/cluster_fold.h"

namespace fleetpulse::pipeline {

/// Every cluster in one store, and the batching of their folds.
class FleetFold {
 public:
  /// Rebuilds the store if it was folded under other rules, or a rebuild was cut short.
  FleetFold(state::Store& store, const Rules& rules, ThroughputObserver observer);

  /// Folds by itself when enough events are waiting.
  void add(Event&& event);
  void fold();
  void commit();
  bool wants_commit() const;
  void rebuild();

  /// Why the event cannot be added, if retention has sealed its place.
  std::optional<Rejection> refuse_if_sealed(const Event& event) const;

  /// See Pipeline::apply_retention.
  bool apply_retention(Duration retention, Time now);

  /// Nothing may await a fold.
  std::map<std::string, ClusterSnapshot, std::less<>> snapshot() const;

 private:
  ClusterFold& cluster(const std::string& name);
  void erase_derived(const state::View& view, const std::string& cluster);
  void fold_facts(const state::View& facts, const std::string& cluster);
  void commit_if_large();

  state::Store& store_;
  const Rules& rules_;
  ThroughputObserver observer_;
  std::map<std::string, ClusterFold, std::less<>> clusters_;
  std::size_t waiting_events_ = 0;
};

}  // namespace fleetpulse::pipeline
