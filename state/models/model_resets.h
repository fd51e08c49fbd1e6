#pragma once

// A saved model still knows what an undo or an erasure has taken from the store, and so do the
// older models beside it. The models' folder notes how many such changes it is newer than.

#include <filesystem>

#include "state/store/store.h"

namespace fleetpulse::state {

/// Whether `store` has had such a change since the models in `data_dir` were last discarded.
bool has_outdated_models(const std::filesystem::path& data_dir, const View& store);

/// Deletes every saved model, pinned or not. Throws std::exception.
void discard_models(const std::filesystem::path& data_dir, const View& store);

}  // namespace fleetpulse::state
