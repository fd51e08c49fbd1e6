#pragma once

#include <array>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "models/goodput/totals.h"
#include "models/power/stranded.h"
#include "state/fold/snapshot.h"

namespace fleetpulse::answers {

/// The current hour so far, and `length` of whole hours before it.
struct Window {
  std::string_view name;
  Duration length;
};
inline constexpr std::array<Window, 4> kWindows{
    {{"1h", kHour}, {"24h", kDay}, {"7d", 7 * kDay}, {"30d", 30 * kDay}}};

struct WindowFigures {
  /// By hardware, under its canonical name, and then class. An unknown one is empty.
  std::map<std::pair<std::string, std::string>, goodput::Totals> totals;
  power::Stranding power;  ///< Has no boards where there was no reading.
};

/// What a scrape says about one cluster.
struct ClusterFigures {
  std::array<WindowFigures, kWindows.size()> windows;
  power::Stranding power_now;
  std::map<std::string, double> gpus_allocated;  ///< By hardware, to attempts that are not silent.
  std::int64_t attempts_running = 0;
  std::int64_t attempts_silent = 0;
};

/// `cluster` is one of the snapshot's.
ClusterFigures cluster_figures(const state::Snapshot& snapshot, const std::string& cluster);

}  // namespace fleetpulse::answers
