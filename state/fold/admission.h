#pragma once

#include <absl/container/flat_hash_set.h>

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "state/fold/fleet_limits.h"
#include "state/fold/snapshot.h"

namespace fleetpulse::state {

/// Enforces FleetLimits, so that a producer that invents a name for every event cannot fill the
/// memory. Past a limit, known names and those in the configuration are still admitted. Admitted
/// names are kept in the store, and commit with their events.
class Admission {
 public:
  explicit Admission(Store& store, FleetLimits limits = {});

  /// Returns why the event would pass a limit. Otherwise records the event's names.
  std::optional<Rejection> admit(const Event& event, const Site& site);

  /// Whether the event could open an attempt, and its cluster or the store has no room for another.
  bool lacks_room_for(const Event& event) const;

  /// Sets the number of open attempts, which is known only after a fold. Returns whether that
  /// changes which events are admitted.
  bool count_open_attempts(const std::map<std::string_view, std::size_t>& by_cluster);

 private:
  /// Stored in keys: add new kinds at the end.
  enum class Kind : std::uint8_t { kCluster, kHardware, kTeam, kBoard };
  struct CountedName;

  Rejection rejection_of_new_attempt(const Event& event) const;

  Store& store_;
  const FleetLimits limits_;
  /// Hashes, so that long names cost no more. A collision would only admit one name too many.
  absl::flat_hash_set<std::size_t> known_;
  std::map<Kind, std::size_t> counts_;
  std::set<std::string, std::less<>> full_clusters_;
  bool is_fleet_full_ = false;
};

}  // namespace fleetpulse::state
