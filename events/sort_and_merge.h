#pragma once

#include <algorithm>
#include <functional>
#include <utility>
#include <vector>

#include "events/duplicates.h"

namespace fleetpulse {

/// Sorts `events` by `identity(event)` and merges those that share one. Linear when they are
/// already in order, as they mostly are.
template <class Item, class Identity>
void sort_and_merge(std::vector<Item>& events, Identity identity) {
  const auto before = [&](const Item& a, const Item& b) { return identity(a) < identity(b); };
  if (std::ranges::adjacent_find(events, std::not_fn(before)) == events.end()) {
    return;
  }
  const auto disorder = std::ranges::is_sorted_until(events, before);
  std::sort(disorder, events.end(), before);
  std::inplace_merge(events.begin(), disorder, events.end(), before);

  auto kept = events.begin();
  for (auto next = kept + 1; next != events.end(); ++next) {
    if (!before(*kept, *next)) {
      merge(*kept, *next);
    } else if (++kept != next) {
      *kept = std::move(*next);
    }
  }
  events.erase(kept + 1, events.end());
}

}  // namespace fleetpulse
