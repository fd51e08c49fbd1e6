#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/time.h"
#include "models/site.h"

namespace fleetpulse::power {

class Hierarchy;
struct Profile;

/// One switchboard's load, as a figure for stranded power takes it.
struct BoardLoad {
  std::string board;
  double load_watts = 0;
  std::optional<double> limit_watts;  ///< Derated. Without one, the board enters no sum.
  std::optional<double> gpus;
  std::optional<double> max_swing_ratio;
  Time last_reading;
  double last_watts = 0;
  bool silent = false;     ///< It has no recent reading, so its last day's peak is used.
  bool is_summed = false;  ///< Set by `strand`: it has a limit, and no board above it has.
  std::optional<double> energy_kwh;  ///< Over the range. Only `add_energy` sets it.

  /// Some exporters send 0 when they cannot measure, and no board that feeds GPUs draws nothing.
  bool reads_zero() const { return load_watts == 0 && gpus != 0; }
  bool has_failed_meter() const { return reads_zero() && gpus; }
  bool is_in_figures() const { return limit_watts && !has_failed_meter(); }
};

/// One cluster's power. The figures are absent when no board has a limit.
struct Stranding {
  std::optional<double> limit_watts;
  std::optional<double> load_watts;
  std::optional<double> stranded_watts;
  std::optional<double> stranded_ratio;
  /// How much more every GPU can draw. Also absent if a board is silent, or lacks a load or `gpus`.
  std::optional<double> gpu_raise_watts;
  std::optional<std::string> tightest_board;
  std::optional<double> stranded_gpus;   ///< How many more GPUs the stranded power would run.
  std::optional<double> stranded_racks;  ///< How many more compute racks it would run.
  std::vector<BoardLoad> boards;
  std::shared_ptr<const Hierarchy> hierarchy;  ///< May be null where there are no boards.
  std::shared_ptr<const Profile> profile;      ///< Null unless the minutes behind it were read.
  std::optional<double> energy_kwh;            ///< Of the boards that are part of no other.
};

/// Applies the formula of balance.h to `boards`. `racks` gives the size of a compute rack.
Stranding strand(std::vector<BoardLoad> boards, std::shared_ptr<const Hierarchy> hierarchy,
                 std::span<const Rack> racks = {});

}  // namespace fleetpulse::power
