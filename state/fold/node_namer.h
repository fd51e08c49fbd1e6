#pragma once

#include <absl/container/flat_hash_map.h>

#include <string>
#include <vector>

#include "events/event.h"
#include "state/fold/recent_hashes.h"
#include "state/store/store.h"
#include "state/tables/keys.h"

namespace fleetpulse::state {

/// Gives one cluster's nodes the names that they are stored under. That is the short name, until
/// the cluster sees it in two domains. The name is then *split*: each domain's node goes by its
/// full name, and what was stored before has to be read back and added again.
class NodeNamer {
 public:
  NodeNamer(Store& store, std::string cluster);

  /// `names_cluster` if the event named this cluster itself, and is not being added again.
  void rename(Event& event, bool names_cluster);

  /// The short names that were split, and whose stored events have yet to be added again.
  const std::vector<std::string>& new_splits() const { return new_splits_; }
  void close_splits();

  /// These two give stored events as they arrived, in time order. The job must not be sealed.
  std::vector<Event> events_of_job(Name job) const;
  std::vector<Event> events_of_node(Name node) const;

  /// For a job whose events are being erased.
  void forget_job(Name job);

 private:
  /// What has been seen of one short name.
  struct Domains {
    std::string longest;  ///< The full name that the short one stands for in the store, if any.
    bool is_split = false;
  };

  /// Returns whether its short name is split.
  bool note(const std::string& full_name);
  void store_once(const std::string& full_name, bool names_cluster, const JobMessage* message);

  Store& store_;
  std::string cluster_;
  absl::flat_hash_map<std::string, Domains> domains_;
  std::vector<std::string> new_splits_;
  RecentHashes stored_lately_;  // Hashes of rows, to spare writing them again.
};

}  // namespace fleetpulse::state
