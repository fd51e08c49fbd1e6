#pragma once

// The documents about power, and their tables. docs/power.md describes them.

#include <array>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "answers/goodput/report.h"
#include "answers/windows.h"

namespace fleetpulse::answers {

/// All that `/v1/power` says of one cluster.
struct PowerView {
  TimeRange range;
  ClusterPower over_range;
  power::Stranding now;
  std::array<power::Stranding, kWindows.size()> windows;
};

std::string power_json(std::optional<Time> as_of, std::span<const PowerView> clusters);
std::string power_tables(std::string_view power_json);

}  // namespace fleetpulse::answers
