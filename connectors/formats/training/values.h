#pragma once

// Numbers, dates and progress bars, as trainers print them.

#include <optional>
#include <string_view>

#include "base/time.h"

namespace fleetpulse::formats {

/// The last date and time in `text`, such as `2026-03-02 14:20:07,250`.
std::optional<Time> time_in(std::string_view text, std::string_view zone);

/// The whole number after `label`, which may have commas between its thousands.
std::optional<double> count_after(std::string_view text, std::string_view label);

/// The number under `key` in JSON or a Python dict, in quotes or not. Either may hold `NaN`, which
/// no JSON parser takes. A key also matches the last part of a path, as in `cfg/key`.
std::optional<double> member(std::string_view text, std::string_view key);

/// Clamped to what an event's duration may be.
Duration span_of(double seconds);

/// tqdm's ` 42%|████      | 420/1000 [26:57<37:13,  3.85s/it]`.
struct ProgressBar {
  double done = 0;
  double total = 0;
  Duration elapsed{0};
};

/// The last in `text`.
std::optional<ProgressBar> progress_bar_in(std::string_view text);

}  // namespace fleetpulse::formats
