#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "state/fold/cluster_fold.h"
#include "state/fold/node_namer.h"
#include "state/fold/unassigned_events.h"
#include "state/history/provenance.h"
#include "state/history/withdrawals.h"

namespace fleetpulse::state {

class ClusterChooser;
struct Edit;

/// Takes erased users' names out of a rejection. Returns whether it had any.
bool mask(RejectedInput& input, const ErasedUsers& users);

/// All the clusters of one store. Routes each event to its cluster, and decides when to fold.
class FleetFold {
 public:
  /// Rebuilds the store if it `needs_rebuild`.
  FleetFold(Store& store, const Rules& rules, ThroughputObserver observer);

  /// Queues the event, and folds if enough are queued. Returns whether it folded.
  bool add(Event&& event);
  void fold();
  /// Folds, commits the store, and drops the jobs that are not running from memory.
  void commit();
  bool wants_commit() const;
  void rebuild();

  /// See Pipeline::defer_cluster_assignment.
  void defer_cluster_assignment() { defers_assignment_ = true; }

  /// Has the next fold try again to find a cluster for everything that is stored in `default`.
  void reconsider_unassigned() { unassigned_.reconsider_all(); }

  /// Rejects a job's event that falls in a time which retention has sealed.
  std::optional<Rejection> reject_if_sealed(const Event& event);

  /// Presumes that some attempts which were long silent by `time` have ended, which frees their
  /// memory and lowers `open_attempts`. Returns false if there are none.
  bool release_silent_attempts(Time time);

  /// By cluster, as of the last fold. See ClusterFold::open_attempts.
  std::map<std::string_view, std::size_t> open_attempts() const;

  /// See Pipeline::apply_retention.
  bool apply_retention(Duration retention, Time now);

  // Defined in expiry.cc.
  /// See Pipeline::expire. Days are those of `zone`.
  bool expire(Duration history, Time now, std::string_view zone);
  /// Rejects an event that may repeat one which has expired.
  std::optional<Rejection> reject_if_expired(const Event& event) const;

  const Withdrawals& withdrawals() const { return withdrawals_; }
  void mask_erased_users(Event& event) { withdrawals_.mask(event); }
  /// How many undos, erasures and passes of `expire` have been carried out since the store was
  /// opened.
  std::int64_t changes_carried_out() const { return changes_carried_out_; }
  /// Whether an undo or an erasure awaits a fold or a commit.
  bool has_uncommitted_changes() const { return has_uncommitted_changes_; }

  /// Call it after a fold.
  std::map<std::string, ClusterSnapshot, std::less<>> snapshot() const;

 private:
  class Expirer;
  class RebuildProgress;

  ClusterFold& cluster(const std::string& name);
  NodeNamer& namer(const std::string& cluster);
  Provenance& provenance(const std::string& cluster);
  bool has_named_cluster() const;
  void add_to_its_cluster(Event&& event, bool names_cluster);
  void fold_clusters();

  // Defined in moves.cc.
  void assign_clusters();
  void remove_cluster(const std::string& name);
  void assign_held_events();
  bool assign(const Subject& subject, std::vector<Event>& events, ClusterChooser& batch);
  void assign_held_lists();
  void add_unassigned_sample(Event&& event);
  bool move_samples(const std::string& node);
  void drop_listing(const Subject& subject, std::vector<Event>& moved);
  void commit_move_if_large();
  void add_again(std::vector<Event> events);
  void refold_split_nodes();
  std::vector<Event> movable_events(const std::string& cluster, const Subject& subject);
  void erase(const std::string& cluster, const Subject& subject);
  ClusterChooser chooser() const;

  // Defined in history.cc.
  void take_change(Event&& event);
  void carry_out_changes();
  /// Carries out a change in one cluster. Returns whether that changed what models learn from.
  bool carry_out(const Event& event, const std::string& name);
  void apply(const std::string& name, Edit& edit, bool may_move);
  void note_erased(const std::string& name, const Subject& subject, TimeRange span);
  void note_erased(const Event& event);
  void revise_late_arrivals();
  void return_to_default(const std::string& name);
  void restore_parent(const Event& report);
  void narrow_cluster(const std::string& name, bool measures);

  void erase_derived(const View& view, const std::string& cluster, RebuildProgress& progress);
  void fold_facts(const View& facts, const std::string& cluster, RebuildProgress& progress);
  bool is_fold_due() const;
  void commit_if_large();

  Store& store_;
  const Rules& rules_;
  ThroughputObserver observer_;
  std::map<std::string, ClusterFold, std::less<>> clusters_;
  std::map<std::string, NodeNamer, std::less<>> namers_;        // By cluster.
  std::map<std::string, Provenance, std::less<>> provenances_;  // By cluster.
  UnassignedEvents unassigned_{store_};
  Withdrawals withdrawals_{store_, rules_};
  /// By cluster and month: closings that have arrived since a user was erased.
  std::set<std::pair<std::string, std::string>> unmasked_closings_;
  /// The jobs and nodes in `default` that may have repeats of another cluster's erased events.
  std::set<Subject> maybe_erased_;
  bool has_changes_due_ = false;
  bool resumes_changes_ = false;  // A crash interrupted those that are due.
  bool has_uncommitted_changes_ = false;
  std::int64_t changes_carried_out_ = 0;
  /// Where samples that name no cluster go until the next fold, by node.
  absl::flat_hash_map<std::string, std::string> clusters_of_sampled_nodes_;
  std::map<std::string, ExpiryPass> expiry_passes_;  // By cluster.
  Time expired_before_ = kDistantPast;               // No cluster's kExpiredBefore is later.
  bool defers_assignment_ = false;
  std::size_t waiting_work_ = 0;  // As ClusterFold::add counts it.
  std::size_t open_at_last_fold_ = 0;
  Time next_search_for_silent_ = kDistantPast;  // Else a flood searches at each event.
};

}  // namespace fleetpulse::state
