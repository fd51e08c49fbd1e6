#pragma once

// Producers choose the names of clusters, hardware, classes and boards, so a scrape labels only so
// many of each, and shows the rest together as kOther. Configured names come first.

#include <cstddef>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "answers/metrics/families.h"
#include "answers/windows.h"
#include "state/fold/snapshot.h"

namespace fleetpulse::metrics {

// Each limit is for the whole fleet, since limits for each cluster would multiply.
inline constexpr std::size_t kMaxClusters = 16;  ///< The clusters with most GPU time.
inline constexpr std::size_t kMaxHardware = 48;  ///< Pairs of cluster and hardware, by GPU time.
inline constexpr std::size_t kMaxClasses = 128;  ///< Classes within those pairs, by GPU time.
inline constexpr std::size_t kMaxBoards = 200;   ///< The fullest boards, then those that draw most.
inline constexpr std::size_t kMaxTeams = 192;    ///< Divided equally among the clusters.

/// A label's value, after those of the labels above it: cluster, then hardware, then class.
using LabelPath = std::vector<std::string>;

/// One cluster, or the sum of those past the limit. That sum has no power.
struct LabelledCluster {
  std::optional<answers::ClusterFigures> figures;  ///< Absent until there is an event.
  double gpu_hours = 0;                            ///< In the longest window. 0 for the sum.
  state::ClusterCounters counters;
  EnumMap<Feed, std::optional<Time>> last_event;
  bool has_feed_stopped = false;
};

struct LabelledFleet {
  std::map<std::string, LabelledCluster> clusters;  ///< With their hardware and classes folded.
  std::set<LabelPath> boards;                       ///< The boards that keep their name.
  std::map<std::string_view, std::size_t> folded;   ///< How many values became kOther, by label.
};

LabelledFleet label_fleet(const state::Snapshot& snapshot);

/// Folds the series of the boards that `fleet` does not name.
void fold_boards(const LabelledFleet& fleet, Families& families);

}  // namespace fleetpulse::metrics
