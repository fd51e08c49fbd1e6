#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "events/erased_users.h"
#include "state/tables/history.h"

namespace fleetpulse::state {

/// What a HistoryChange is stored under: its import's id, or a hash of what it erases.
std::string id_of(const Event& change);

/// Whether an erasure of facts takes the whole event, which is of its cluster. Power readings go by
/// whole minutes, since the store keeps only a few of each minute.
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

  explicit Withdrawals(const View& view);

  void add(const Event& change);

  Verdict verdict_on(const Event& event) const;

  /// Takes erased users' names, and the erased jobs of a list, out of an event that is kept.
  void trim(Event& event) const;

  const ErasedUsers& users() const { return users_; }

 private:
  std::set<std::string, std::less<>> undone_;
  std::multimap<std::string, HistoryChange, std::less<>> erasures_;  // By cluster.
  Time erased_until_ = kDistantPast;
  ErasedUsers users_;
};

}  // namespace fleetpulse::state
