#pragma once

#include "base/http/parameter.h"
#include "connectors/formats/decoder.h"
#include "daemon/config/config.h"

namespace fleetpulse::service {

inline constexpr http::Text kInputCluster{"cluster", "NAME",
                                          "The cluster of events that name none"};
inline constexpr http::Choice<formats::Format> kInputFormat{
    "format", "FORMAT", "The input's format, if it should not be detected"};
inline constexpr http::Text kInputSource{
    "source", "NAME", "Read the input as the configuration's [sources.NAME] says"};
inline constexpr http::Text kInputJob{"job", "ID", "The job of a training log"};
inline constexpr http::Text kInputNode{"node", "NAME", "The host of a kernel log that names none"};
inline constexpr http::Text kInputTimeZone{"time_zone", "ZONE",
                                           "Of times that have none, such as Europe/Paris"};

/// How to read input that arrives now. The configured `source`, if one is named, comes first; then
/// `format`, `cluster`, `job`, `node` and `time_zone`; then `more`. Throws an http::Problem.
formats::DecodeOptions decode_options(const http::Parameters& parameters, const Config& config,
                                      const formats::SettingList& more = {});

}  // namespace fleetpulse::service
