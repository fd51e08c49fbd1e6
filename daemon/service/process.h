#pragma once

// What the daemon takes from the process around it.

#include <cstdint>
#include <string_view>

#include "base/time.h"

namespace fleetpulse::service {

std::string_view version();

Time wall_clock();

/// From now on SIGTERM and SIGINT request a stop, and a peer that has gone raises no SIGPIPE.
/// Also allows as many open files as the system does, for connections and the store.
void prepare_to_serve();

/// From now on SIGHUP requests a reload. Call it after `prepare_to_serve`.
void reload_on_hangup();

/// Any thread may call it, once `prepare_to_serve` has been.
void request_stop();

/// Waits up to `timeout` for a stop to be requested, and says whether one has been.
bool wait_for_stop(Duration timeout);

enum class Order : std::uint8_t { kNone, kReload, kStop };

/// Waits up to `timeout` for either request. A stop stands for good; reloads that were requested
/// since the last call count as one.
Order wait_for_order(Duration timeout);

}  // namespace fleetpulse::service
