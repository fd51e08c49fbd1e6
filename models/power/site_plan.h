#pragma once

// From a cluster's description and readings to the problem that the planner solves.

#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "base/enum_names.h"
#include "models/power/plan.h"
#include "models/power/stranded.h"
#include "models/site.h"

namespace fleetpulse::power {

/// Plans use this share of a board's limit, above which the alert FleetpulseBoardNearLimit fires.
inline constexpr double kPlannedShareOfLimit = 0.95;

/// Where a board's load is taken from: its readings, or the watts of its racks.
enum class LoadBasis : std::uint8_t { kPeak, kP99, kRacks };

struct PlanRequest {
  LoadBasis basis = LoadBasis::kPeak;  ///< A board without readings uses kRacks.
  std::vector<std::string> pinned;     ///< Racks, besides those that the rack file pins.
  std::optional<std::size_t> max_moves;
  double min_gain_watts = 0;

  std::optional<double> raise_watts;  ///< What if every GPU's cap rose by this?
  std::size_t new_racks = 0;          ///< What if this many racks were added?
  std::optional<double> rack_watts;   ///< This and `rack_gpus` default to the mean compute rack's.
  std::optional<double> rack_gpus;
  std::optional<std::string> board;  ///< Where they go. By default, wherever leaves most room.
};

struct BoardDetails {
  LoadBasis basis = LoadBasis::kPeak;
  double limit_watts = 0;  ///< The full limit, not the planned share.
  std::size_t new_racks = 0;
};

struct SitePlan {
  PlanProblem problem;  ///< With any new racks in place, and the planned share of each limit.
  std::vector<BoardDetails> boards;
  Plan plan;
  /// Whether the what-if fits on every board, without the moves and with them. Absent without a
  /// what-if.
  std::optional<bool> fits_before;
  std::optional<bool> fits_after;
  std::vector<std::string> notes;
};

/// A request that cannot be planned for. `field` is the parameter at fault.
class PlanError : public std::invalid_argument {
 public:
  PlanError(const std::string& message, const char* field)
      : std::invalid_argument(message), field_{field} {}
  const char* field() const { return field_; }

 private:
  const char* field_;
};

/// `measured` may have no boards. It needs its profile for kP99. Throws PlanError.
SitePlan plan_site(const ClusterSpec& cluster, const Stranding& measured,
                   const PlanRequest& request);

}  // namespace fleetpulse::power

template <>
inline constexpr auto fleetpulse::kNames<fleetpulse::power::LoadBasis> =
    fleetpulse::names("peak", "p99", "racks");
