#pragma once

// What an undo or an erasure does to one cluster, worked out without writing. The fold carries
// these edits out, and a preview counts them.

#include <cstdint>
#include <functional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "events/erased_users.h"
#include "state/fold/unassigned_events.h"
#include "state/history/facts.h"

namespace fleetpulse::state {

/// A change to one subject: its facts in `hours` are to be erased, and `kept` added in their place.
struct Edit {
  /// What becomes of a job's sealed events.
  enum class Seal : std::uint8_t {
    kNone,     ///< The subject has none.
    kDropped,  ///< They are erased, or are among `kept`.
    kKept,
    kInTheWay,  ///< Some of them should go, but cannot be told from the rest.
  };

  FactKind kind = FactKind::kJob;
  std::string subject;
  TimeRange hours;
  std::vector<Event> kept;
  std::int64_t events_changed = 0;    ///< How many were taken out or masked.
  ClusterInfo erased;                 ///< The extent of those that were taken out.
  std::int64_t highest_revision = 0;  ///< Among those.
  std::set<Time> erased_hours;        ///< Of those.
  Seal seal = Seal::kNone;
  std::vector<std::pair<std::string, std::string>> sealed_rows;  ///< Keys with their new values.
  /// What still holds an erased user's name afterwards, such as `job ada-7`.
  std::set<std::string> still_named;

  bool changes_anything() const {
    return events_changed > 0 || erased != ClusterInfo{} || !sealed_rows.empty();
  }
};

/// Visits the edits that an undo or an erasure makes, kind after kind. `visit` may write to the
/// store, since each edit is worked out just before its visit; `settle` is called before each kind
/// is read. `users` has the user that `change` erases, if it erases one.
void for_each_edit(
    const Facts& facts, const Event& change, const ErasedUsers& users,
    const std::function<void(Edit&)>& visit, const std::function<void()>& settle = [] {});

/// Visits the edits that take the events which `is_erased` picks out of a job or a node.
void for_each_edit_of(const Facts& facts, const Subject& subject,
                      const std::function<bool(const Event&)>& is_erased,
                      const std::function<void(Edit&)>& visit);

/// The edit that takes `users` out of what is theirs of one job. It may change nothing.
Edit masked_job(const Facts& facts, Name job, const ErasedUsers& users);

/// The edit that takes `users` out of the closings of one month. It may change nothing.
Edit masked_closings(const Facts& facts, Name month, const ErasedUsers& users);

}  // namespace fleetpulse::state
