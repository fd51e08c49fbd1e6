#pragma once

// What the daemon takes from the process around it.

#include <string_view>

#include "events/time.h"

namespace fleetpulse::service {

std::string_view version();

Time wall_clock();

/// From now on SIGTERM and SIGINT request a stop, and a peer that has gone raises no SIGPIPE.
/// Also allows as many open files as the system does, for connections and the store.
void prepare_to_serve();

/// Any thread may call it, once `prepare_to_serve` has been.
void request_stop();

/// Waits up to `timeout` for a stop to be requested, and says whether one has been.
bool wait_for_stop(Duration timeout);

}  // namespace fleetpulse::service
