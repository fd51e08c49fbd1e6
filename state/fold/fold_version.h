#pragma once

namespace fleetpulse::state {

/// Raise this when the same facts and rules would fold differently. Stores then rebuild on opening,
/// and members of a sharded group do not read each other's rows until both have it.
inline constexpr int kFoldVersion = 10;

}  // namespace fleetpulse::state
