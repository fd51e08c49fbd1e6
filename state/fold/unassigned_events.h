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

/// Adds the cluster's nodes of that short name, and the jobs that have held them.
void add_subjects_on(const View& view, std::string_view cluster, std::string_view short_name,
                     std::set<Subject>& subjects);

/// Whether the event is of a job, a node or a list of jobs, and names no cluster.
bool lacks_cluster(const Event& event);

/// Keeps track of the events that name no cluster, until a fold finds them one. Those that it finds
/// none for are stored in the cluster `default`, and are looked at again when another cluster first
/// hears of their job or node.
class UnassignedEvents {
 public:
  explicit UnassignedEvents(Store& store) : store_(store) {}

  /// Returns about how much memory the event takes, in the units of ClusterFold::add.
  std::size_t hold(Event&& event);
  /// Each subject's events are in time order.
  std::map<Subject, std::vector<Event>> release();
  std::vector<JobList> release_lists();

  /// For an event that says `default` in so many words: its job and nodes are never moved.
  void keep_in_default(const Event& event);

  /// For an event that is about to be added to a named cluster.
  void note_named(const Event& event);

  void reconsider(const Subject& subject);
  void reconsider_all();

  /// What is stored in `default`, can be moved, and may have a cluster now. Nothing may await a
  /// fold.
  std::set<Subject> take_candidates();

 private:
  /// False if an event that says the same of its job and nodes was seen lately.
  bool is_new(const Event& event);
  bool can_move(const Subject& subject) const;

  Store& store_;
  std::map<Subject, std::vector<Event>> held_;
  std::vector<JobList> held_lists_;
  std::set<Subject> candidates_;
  std::set<std::string> new_nodes_;  // Short names.
  RecentHashes seen_lately_;
};

}  // namespace fleetpulse::state
