#pragma once

#include <string_view>

#include "connectors/formats/format.h"

namespace fleetpulse::formats {

extern const FormatEntry kJobcompFormat;
extern const FormatEntry kSacctFormat;
extern const FormatEntry kSqueueFormat;
extern const FormatEntry kSinfoFormat;
extern const FormatEntry kKubernetesFormat;

/// Dates what a snapshot gives no time for: Kafka's time of the record, or else its arrival.
Time time_seen(const Output& output);

/// For a `field` that is missing, or whose `value` is not `expected`, such as "a time".
Rejection unexpected_value(std::string_view field, std::string_view value,
                           std::string_view expected);

}  // namespace fleetpulse::formats
