#pragma once

// Times as syslog, journalctl, dmesg and date(1) write them, in the language of their host.

#include <optional>
#include <string_view>

#include "base/time.h"

namespace fleetpulse::formats {

/// The month, from 1 to 12, that an abbreviation such as `Mar`, `févr.` or `3月` stands for.
std::optional<int> month_named(std::string_view word);

/// Reads `Mar  2 14:29:41`, perhaps with a year after it; `2026-03-02 14:29:41 CET`; or whatever
/// `parse_time` does. A time without a year is the last that is not after `latest`. One without a
/// zone is in the zone abbreviated `zone_hint`, if that is known, or else in `zone`.
std::optional<Time> read_log_time(std::string_view written, std::string_view zone, Time latest,
                                  std::string_view zone_hint = {});

/// Whether `word` has the shape of `UTC`, `CEST` or `+03`.
bool is_zone_abbreviation(std::string_view word);

}  // namespace fleetpulse::formats
