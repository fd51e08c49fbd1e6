#pragma once

#include "connectors/formats/decoder.h"
#include "daemon/config/config.h"
#include "daemon/http/parameters.h"

namespace fleetpulse::service {

/// How to read input that arrives now, given its `cluster` and `format`. Throws an http::Problem.
formats::DecodeOptions decode_options(const http::Parameters& parameters, const Config& config);

}  // namespace fleetpulse::service
