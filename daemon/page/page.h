#pragma once

#include "daemon/http/router.h"

namespace fleetpulse::page {

/// Adds the status page at `/`, what it loads, the API's description, and `/routes`. It comes last,
/// so that it can list the others.
void add_routes(http::Router& router);

}  // namespace fleetpulse::page
