#pragma once

#include <absl/container/flat_hash_set.h>

#include <cstddef>
#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "events/event.h"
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
bool is_stray(const Event& event);

/// Keeps track of the events that name no cluster, until a fold finds them one. Those that it finds
/// none for are stored in the cluster `default`, and are looked at again when another cluster first
/// hears of their job or node.
class Strays {
 public:
  explicit Strays(Store& store) : store_(store) {}

  /// Returns about how much memory the event takes, in the units of ClusterFold::add.
  std::size_t hold(Event&& event);
  /// Each subject's events are in time order.
  std::map<Subject, std::vector<Event>> release();
  std::vector<JobList> release_lists();

  /// For an event that says `default` in so many words: its job and nodes are never moved.
  void keep_in_default(const Event& event);

  /// For an event that is about to be added to a named cluster.
  void note_news(const Event& event);

  void look_again_at(const Subject& subject);
  void look_again_at_all();

  /// What is stored in `default`, can be moved, and may have a cluster now. Nothing may await a
  /// fold.
  std::set<Subject> take_leads();

 private:
  /// False if an event that says the same of its job and nodes was seen lately.
  bool is_news(const Event& event);
  bool can_move(const Subject& subject) const;

  Store& store_;
  std::map<Subject, std::vector<Event>> held_;
  std::vector<JobList> held_lists_;
  std::set<Subject> leads_;
  std::set<std::string> new_nodes_;  // Short names.
  absl::flat_hash_set<std::size_t> seen_lately_;
};

}  // namespace fleetpulse::state
