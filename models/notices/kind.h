#pragma once

#include <cstdint>

#include "base/enum_names.h"

namespace fleetpulse::notices {

enum class Kind : std::uint8_t {
  kJobInterrupted,
  kJobCrashLoop,
  kJobHung,
  kJobSlow,
  kJobIdle,
  kJobNearLimit,
  kNodeDown,
  kNodeLemon,
  kBoardNearLimit,
  kBudgetRunningOut,
};

constexpr bool is_about_jobs(Kind kind) {
  return kind <= Kind::kJobNearLimit;
}

}  // namespace fleetpulse::notices

template <>
inline constexpr auto fleetpulse::kNames<fleetpulse::notices::Kind> =
    names("job_interrupted", "job_crash_loop", "job_hung", "job_slow", "job_idle", "job_near_limit",
          "node_down", "node_lemon", "board_near_limit", "budget_running_out");
