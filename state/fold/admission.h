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

/// Keeps a producer that invents a name for every event from filling the memory. Past a limit, what
/// is already known goes on, as does what the site's configuration names. Admitted names are kept
/// in the store, and so commit with their events.
class Admission {
 public:
  explicit Admission(Store& store, FleetLimits limits = {});

  /// Says why the event would pass a limit, or else takes note of its names.
  std::optional<Rejection> admit(const Event& event, const Site& site);

  /// Whether the event may open an attempt where too many are open.
  bool lacks_room_for(const Event& event) const;

  /// Tells it how many attempts are open, which only a fold can find out. Returns whether
  /// that changes what it admits.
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
