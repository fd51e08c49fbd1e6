#pragma once

// What the configuration and the rack file say about a cluster's boards.

#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "models/power/hierarchy.h"
#include "models/power/stranded.h"
#include "models/site.h"

namespace fleetpulse::power {

/// The board's entry, or an empty one, with the derating that applies to it.
BoardSpec board_spec(const ClusterSpec& cluster, std::string_view board);

/// Whether a board is taken to have been renamed or removed: it is not configured, and its last
/// reading lags far behind the cluster's newest.
bool is_retired(const ClusterSpec& cluster, const std::string& board, Duration lag,
                const Rules& rules);

/// The parents that the configuration names.
Hierarchy configured_hierarchy(const ClusterSpec& cluster);

/// What the rack file puts on one board, and on those below it.
struct Installed {
  std::optional<double> gpus = 0;  ///< Absent if a compute rack does not say.
  double watts = 0;                ///< Of the racks that state their watts.
  std::vector<std::string> racks_without_watts;
};
std::map<std::string, Installed, std::less<>> installed_by_board(std::span<const Rack> racks,
                                                                 const Hierarchy& hierarchy);

/// The mean of the compute racks that state both figures.
struct RackSize {
  double watts = 0;
  double gpus = 0;
};
std::optional<RackSize> mean_compute_rack(std::span<const Rack> racks);

/// Warnings about configuration that is valid, but probably a mistake or of no use to the planner.
std::vector<std::string> plausibility_warnings(const ClusterSpec& cluster);

/// Warnings about meters whose readings cannot be right.
std::vector<std::string> plausibility_warnings(const Stranding& power);

}  // namespace fleetpulse::power
