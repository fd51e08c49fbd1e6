#pragma once

#include "connectors/formats/router.h"

namespace fleetpulse::formats {

/// Splits all of `input` into JSON objects and lines, in any mix, for `router`. Objects may follow
/// one another on a line each or not, in arrays or not.
void read_records(Input& input, Router& router, Output& output);

}  // namespace fleetpulse::formats
