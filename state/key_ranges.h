#pragma once

#include <string>
#include <vector>

#include "state/keys.h"
#include "state/store.h"

namespace fleetpulse::state {

bool has_rows(const View& view, const KeyRange& range);

/// Erases every row in `range`, and returns their keys.
std::vector<std::string> erase_rows(Store& store, const KeyRange& range);

}  // namespace fleetpulse::state
