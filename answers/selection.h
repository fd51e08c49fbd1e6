#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "state/fold/snapshot.h"

namespace fleetpulse::answers {

/// Where and when a question about reliability looks.
struct Selection {
  std::optional<std::string> cluster;
  TimeRange range;
  std::size_t limit = 100;  ///< Of the longest list in the answer.
};

/// The snapshot's own names for the clusters that are selected.
inline std::vector<std::string> clusters_of(const state::Snapshot& snapshot,
                                            const Selection& selection) {
  std::vector<std::string> names;
  for (const auto& [name, unused] : snapshot.clusters) {
    if (selection.cluster.value_or(name) == name) {
      names.push_back(name);
    }
  }
  return names;
}

/// Leaves the `limit` items of greatest `rank`, in that order. Ties keep the order that they had.
template <class Item, class Rank>
void keep_greatest(std::vector<Item>& items, std::size_t limit, Rank rank) {
  std::ranges::stable_sort(items, std::greater{}, rank);
  items.erase(items.begin() + static_cast<std::ptrdiff_t>(std::min(limit, items.size())),
              items.end());
}

}  // namespace fleetpulse::answers
