#include "state/store/key_ranges.h"

namespace fleetpulse::state {

bool has_rows(const View& view, const KeyRange& range) {
  bool is_found = false;
  view.scan(range.from, range.to, [&](std::string_view, std::string_view) {
    is_found = true;
    return false;
  });
  return is_found;
}

std::vector<std::string> erase_rows(Store& store, const KeyRange& range) {
  std::vector<std::string> keys;
  // A scan must not write to the store that it reads.
  store.view().scan(range.from, range.to, [&](std::string_view key, std::string_view) {
    keys.emplace_back(key);
    return true;
  });
  for (const std::string& key : keys) {
    store.erase(key);
  }
  return keys;
}

}  // namespace fleetpulse::state
