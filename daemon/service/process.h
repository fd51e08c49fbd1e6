#pragma once

// The process's version, clock and signals.

#include <cstdint>
#include <string_view>

#include "base/time.h"

namespace fleetpulse::service {

std::string_view version();

Time wall_clock();

/// From now on SIGTERM and SIGINT request a stop, and SIGPIPE is ignored. Also raises the limit on
/// open files to the hard limit, for connections and the store.
void prepare_to_serve();

/// From now on SIGHUP requests a reload. Call it after `prepare_to_serve`.
void reload_on_hangup();

/// Acts like SIGTERM. Any thread may call it, after `prepare_to_serve`.
void request_stop();

/// Waits up to `timeout` for a stop to be requested, and says whether one has been.
bool wait_for_stop(Duration timeout);

enum class Order : std::uint8_t { kNone, kReload, kStop };

/// Waits up to `timeout` for a request to stop or reload. Once a stop is requested, every call
/// returns kStop. All reloads requested since the last call count as one.
Order wait_for_signal(Duration timeout);

}  // namespace fleetpulse::service
