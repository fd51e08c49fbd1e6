#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "events/event.h"
#include "state/fold/recent_hashes.h"
#include "state/store/store.h"

namespace fleetpulse::state {

/// A job or a node, by the name that its events are stored under.
struct Subject {
  enum class Kind : std::uint8_t { kJob, kNode };
  Kind kind = Kind::kJob;
  std::string name;

  /// Such as `node gpu01`.
  std::string label() const;
  auto operator<=>(const Subject&) const = default;
};

/// Adds to `subjects` the cluster's nodes with this short name, and the jobs that have held them.
void add_subjects_on(const View& view, std::string_view cluster, std::string_view short_name,
                     std::set<Subject>& subjects);

/// Whether the event is of a job, a node or a list of jobs, and names no cluster.
bool lacks_cluster(const Event& event);

/// Holds the events that name no cluster until the next fold, which assigns them one if it can. The
/// rest are stored in the cluster `default`, and become candidates for a move when another cluster
/// first sees their job or node.
class UnassignedEvents {
 public:
  explicit UnassignedEvents(Store& store) : store_(store) {}

  /// Returns the event's work, as ClusterFold::add counts it.
  std::size_t hold(Event&& event);
  /// Hands over the held events, each subject's in time order.
  std::map<Subject, std::vector<Event>> release();
  std::vector<Event> release_lists();

  /// For an event that names `default` explicitly: its job and nodes will never be moved.
  void keep_in_default(const Event& event);

  /// For an event about to be added to a named cluster: makes its job and new nodes candidates.
  void note_named(const Event& event);

  void reconsider(const Subject& subject);
  void reconsider_all();
  /// Call it when facts are erased, since a repeat of them is news again.
  void forget_what_was_seen() { seen_lately_ = {}; }

  /// The jobs and nodes in `default` that can be moved, and may now have a cluster. Call it after a
  /// fold.
  std::set<Subject> take_candidates();

 private:
  /// False if a recent event had the same cluster, job and nodes.
  bool is_new(const Event& event);
  bool can_move(const Subject& subject) const;

  Store& store_;
  std::map<Subject, std::vector<Event>> held_;
  std::vector<Event> held_lists_;
  std::set<Subject> candidates_;
  std::set<std::string> new_nodes_;  // Short names.
  RecentHashes seen_lately_;
};

}  // namespace fleetpulse::state
