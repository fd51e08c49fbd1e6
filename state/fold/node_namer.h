#pragma once

#include <absl/container/flat_hash_map.h>

#include <string>
#include <vector>

#include "events/event.h"
#include "state/fold/recent_hashes.h"
#include "state/store/store.h"
#include "state/tables/keys.h"

namespace fleetpulse::state {

/// The names that one cluster's nodes are stored under, for reading its events back.
class NodeNames {
 public:
  /// `view` must outlive it.
  NodeNames(const View& view, std::string cluster);

  /// Return the stored events in `range` as they arrived, in time order. Sealed ones are left out.
  std::vector<Event> events_of_job(Name job, TimeRange range = {}) const;
  std::vector<Event> events_of_node(Name node, TimeRange range = {}) const;

 private:
  friend class NodeNamer;

  /// What has been seen of one short name.
  struct Domains {
    std::string longest;  ///< The full name that the short one stands for in the store, if any.
    bool is_split = false;
  };

  /// Records the name, and returns whether its short form is split.
  bool note(const std::string& full_name);
  void close_splits();

  const View& view_;
  std::string cluster_;
  absl::flat_hash_map<std::string, Domains> domains_;
  std::vector<std::string> new_splits_;
};

/// Chooses the names that one cluster's nodes are stored under. A node has its short name (`gpu01`)
/// until the cluster sees that name in two domains (`gpu01.east`, `gpu01.west`). The name is then
/// *split*: each node has its full name, and the events stored so far must be added again.
class NodeNamer : public NodeNames {
 public:
  NodeNamer(Store& store, std::string cluster);

  /// `names_cluster` is true if the event named this cluster itself, and is being added for the
  /// first time.
  void rename(Event& event, bool names_cluster);

  /// The short names that were split, and whose stored events have yet to be added again.
  const std::vector<std::string>& new_splits() const { return new_splits_; }
  using NodeNames::close_splits;

  /// Call it when a job's events are erased.
  void forget_job(Name job);

 private:
  void store_once(const std::string& full_name, bool names_cluster, const JobMessage* message);

  Store& store_;
  RecentHashes stored_lately_;  // Rows that need not be written again.
};

}  // namespace fleetpulse::state
