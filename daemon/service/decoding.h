#pragma once

#include "connectors/formats/decoder.h"
#include "daemon/config/config.h"
#include "daemon/http/parameters.h"

namespace fleetpulse::service {

/// How to read input that arrives now. The configured `source`, if one is named, comes first; then
/// `format`, `cluster`, `job`, `node` and `time_zone`; then `more`. Throws an http::Problem.
formats::DecodeOptions decode_options(const http::Parameters& parameters, const Config& config,
                                      const formats::SettingList& more = {});

}  // namespace fleetpulse::service
