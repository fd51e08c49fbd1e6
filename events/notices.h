#pragma once

// What a decoder reports besides events and rejections.

#include <cstdint>
#include <string>
#include <string_view>

#include "base/enum_names.h"

namespace fleetpulse {

/// Why a valid record yields no event. The values are few and fixed, since each is a metric label.
enum class SkipReason : std::uint8_t {
  kNoGpus,
  kUntrackedGpus,
  kJobStep,
  kNeverRan,
  kUnrelatedLine,
  kUnrelatedMetric,
  kUnrelatedRecord,
  kRepeated,
  kNullReading,
  kInjectedFault,
  kErased,
};

enum class WarningKind : std::uint8_t { kClockSkew, kNothingRecognised, kAssumption };

/// Something that a person should look at, though no record was refused for it.
struct Warning {
  WarningKind kind = WarningKind::kAssumption;
  std::string message;
  std::int64_t line = 0;  ///< From 1; 0 for the input as a whole.
};

/// Plain words that follow a count: "12 skipped: job steps, which ...".
std::string_view hint_of(SkipReason reason);

template <>
inline constexpr auto kNames<SkipReason> = names(
    "no_gpus", "untracked_gpus", "job_step", "never_ran", "unrelated_line", "unrelated_metric",
    "unrelated_record", "repeated", "null_reading", "injected_fault", "erased");

template <>
inline constexpr auto kNames<WarningKind> = names("clock_skew", "nothing_recognised", "assumption");

}  // namespace fleetpulse
