#pragma once

#include <string>

#include "base/http/parameter.h"
#include "daemon/config/config.h"
#include "state/store/store.h"

namespace fleetpulse::service {

inline constexpr http::Integer kBackupsKept{
    "keep", "How many of this store's backups to keep", {1, 10'000}, 7};

/// Answers `POST /v1/backup`, and the command: backs the store up to the configured folder. A
/// request never names a path. Throws http::Problem.
std::string back_up(const state::View& store, const Config& config,
                    const http::Parameters& parameters);

}  // namespace fleetpulse::service
