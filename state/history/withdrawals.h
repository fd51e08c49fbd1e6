#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "events/erased_users.h"
#include "models/rules.h"
#include "state/tables/history.h"

namespace fleetpulse::state {

/// What a HistoryChange is stored under: its import's id, or a hash of what it erases.
std::string id_of(const Event& change);

/// Whether an erasure of facts takes the whole event, which is of its cluster. Power readings and
/// GPU samples go by whole minutes, since the store keeps only a few of each minute.
bool erases(const HistoryChange& erasure, const Event& event);

ErasedUsers erased_users(const View& view);

/// Every undo and erasure that a store has been told of, to hold arriving events against.
class Withdrawals {
 public:
  enum class Verdict : std::uint8_t {
    kKept,
    kErased,      ///< The event still shows that its cluster's feed was alive.
    kNeverHeard,  ///< Its import was undone, or all of its cluster's time was erased.
  };

  /// By cluster and job: whether an event stated that the job is an erased user's.
  using JobsToMask = std::map<std::pair<std::string, std::string>, bool>;

  /// The arguments must outlive it.
  Withdrawals(Store& store, const Rules& rules);

  void add(const Event& change);

  Verdict verdict_on(const Event& event) const;

  bool is_undone(const Event& event) const { return undone_.contains(event.import_id); }

  /// Records that a job or a node lost its events in `span` along with all of its cluster's.
  /// `subject` is as Subject::label gives it. Returns whether that is news.
  bool note_erased(Name cluster, Name subject, TimeRange span);

  /// Takes erased users' names out of an event that is known to be theirs.
  void mask(Event& event);

  /// Like `mask`, and also takes the erased jobs out of a list.
  void trim(Event& event);

  /// The jobs whose stored events may have turned out to be an erased user's since the last call.
  JobsToMask take_jobs_to_mask() { return std::exchange(jobs_to_mask_, {}); }

  const ErasedUsers& users() const { return users_; }

 private:
  bool was_erased_from(Name cluster, const Event& event) const;
  bool belongs_elsewhere(Name cluster, const Event& event) const;

  Store& store_;
  const Rules& rules_;
  std::set<std::string, std::less<>> undone_;
  std::multimap<std::string, HistoryChange, std::less<>> erasures_;  // By cluster.
  Time erased_until_ = kDistantPast;
  absl::flat_hash_map<std::int64_t, TimeRange> erased_subjects_;  // As in kErasedSubjects.
  ErasedUsers users_;
  JobsToMask jobs_to_mask_;
};

}  // namespace fleetpulse::state
