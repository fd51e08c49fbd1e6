#pragma once

#include "daemon/http/router.h"

namespace fleetpulse::page {

/// Adds the status page, at `/`, and what it loads. It comes last, so that it can list the others.
void add_routes(http::Router& router);

}  // namespace fleetpulse::page
