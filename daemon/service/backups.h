#pragma once

#include <string>

#include "daemon/config/config.h"
#include "daemon/http/parameters.h"
#include "state/store.h"

namespace fleetpulse::service {

/// Answers `POST /v1/backup`, and the command: backs the store up to the configured folder. A
/// request never names a path. Throws http::Problem.
std::string back_up(const state::View& store, const Config& config,
                    const http::Parameters& parameters);

}  // namespace fleetpulse::service
