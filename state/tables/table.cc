#include "state/tables/table.h"

#include <algorithm>

namespace fleetpulse::state {

void replace_rows(Store& store, EncodedRows before, EncodedRows after) {
  std::ranges::sort(before);
  std::ranges::sort(after);
  auto old = before.begin();
  for (const auto& [key, value] : after) {
    for (; old != before.end() && old->first < key; ++old) {
      store.erase(old->first);
    }
    const bool was_stored = old != before.end() && old->first == key;
    if (!was_stored || old->second != value) {
      store.put(key, value);
    }
    old += was_stored ? 1 : 0;
  }
  for (; old != before.end(); ++old) {
    store.erase(old->first);
  }
}

}  // namespace fleetpulse::state
