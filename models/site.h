#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "models/budgets.h"
#include "models/hardware.h"
#include "models/rates.h"
#include "models/rules.h"

namespace fleetpulse {

/// What a switchboard's readings are measured against when they do not say.
struct BoardSpec {
  std::optional<double> limit_watts;
  std::optional<double> gpus;
  std::optional<std::int64_t> free_positions;  ///< For more racks. Absent means unlimited.
  std::optional<double> derating;              ///< In place of the cluster's.
  /// The meter whose readings include this one's. Empty says that there is none.
  std::optional<std::string> parent;
};
using BoardSpecs = std::map<std::string, BoardSpec, std::less<>>;

enum class RackKind : std::uint8_t { kCompute, kService };
template <>
inline constexpr auto kNames<RackKind> = names("compute", "service");

/// A row of a cluster's rack file. A compute rack is one NVLink domain.
struct Rack {
  std::string name;
  std::string board;
  RackKind kind = RackKind::kCompute;
  std::optional<double> gpus;
  std::optional<double> watts;
  std::vector<std::string> nodes;
  bool pinned = false;                       ///< A service rack that must stay on its board.
  std::vector<std::string> full_node_names;  ///< Those of `nodes` that the file gives a domain.
};

struct ClusterSpec {
  std::optional<double> gpus;
  BoardSpecs boards;
  std::vector<Rack> racks;
  std::optional<double> slice_gpus;       ///< Working GPUs that a job needs of each domain.
  double mtbi_target_gpu_hours = 98'304;  ///< Two interruptions a day on 8,192 GPUs.
  double derating = 1;                    ///< The share of a board's limit that may be used.
  std::map<Time, double> gpus_from;       ///< Later sizes by date. `gpus` holds before the first.
  std::string hardware;  ///< Prices GPUs that nobody holds, and jobs that name no hardware.
  std::optional<double> availability_target;  ///< What the vendor promised, from 0 to 1.
  /// By availability: the share of the cluster's cost that is credited for falling below it.
  std::map<double, double> availability_credits;
};

/// Everything that figures depend on besides events and the time.
struct Site {
  Rules rules;
  HardwareCatalog hardware;
  std::map<std::string, ClusterSpec, std::less<>> clusters;
  std::map<std::string, double, std::less<>> goodput_targets;  ///< By class.
  std::vector<Budget> budgets;
  ShareSettings share;
  std::string time_zone = "UTC";  ///< Of days, budget periods, and times that have no offset.
  std::string currency;           ///< Of every price, such as `EUR`. Empty if none is configured.
  DatedRate cost_per_kwh;
  DatedRate co2e_grams_per_kwh;

  /// The defaults for a cluster that is not configured.
  const ClusterSpec& spec_of(std::string_view cluster) const {
    static const ClusterSpec unconfigured;
    const auto found = clusters.find(cluster);
    return found == clusters.end() ? unconfigured : found->second;
  }

  /// Null for a board that is not configured.
  const BoardSpec* find_board(std::string_view cluster, std::string_view board) const {
    const auto& boards = spec_of(cluster).boards;
    const auto found = boards.find(board);
    return found == boards.end() ? nullptr : &found->second;
  }
};

}  // namespace fleetpulse
