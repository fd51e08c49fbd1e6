#pragma once

#include <string>
#include <vector>

#include "state/store/store.h"
#include "state/tables/keys.h"

namespace fleetpulse::state {

bool has_rows(const View& view, const KeyRange& range);

/// Erases every row in `range`, and returns their keys.
std::vector<std::string> erase_rows(Store& store, const KeyRange& range);

}  // namespace fleetpulse::state
