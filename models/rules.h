#pragma once

#include <cstdint>
#include <map>
#include <optional>

#include "base/time.h"
#include "events/node_event.h"

namespace fleetpulse {

/// A site's own reading of one Xid. What it leaves out comes from the built-in table.
struct XidOverride {
  std::optional<FaultCategory> category;
  std::optional<Severity> severity;
  std::optional<RecoveryAction> recovery_action;

  bool operator==(const XidOverride&) const = default;
};

/// The thresholds by which facts are folded into figures. They apply to all time, so a store that
/// was folded under other rules is rebuilt. docs/measures.md says where each one applies.
struct Rules {
  Duration clock_skew = kMinute;         ///< A trainer's event this soon after an end is before it.
  Duration rank_window = kMinute;        ///< A repeated step this soon is another rank's.
  Duration lost_end_gap = 10 * kMinute;  ///< A start after this much silence is a new attempt.
  Duration job_expiry = 30 * kDay;       ///< An id unused for this long names a new job.

  double stall_factor = 3;              ///< A stall takes this many times the usual,
  Duration stall_excess = 2 * kMinute;  ///< and this much longer.
  Duration long_tail = 10 * kMinute;    ///< A longer tail may be a hang, or unreported.
  Duration silence_limit = kDay;        ///< A silent attempt with marks stops accruing.
  Duration default_time_limit = 30 * kDay;

  Duration blame_before_progress = kMinute;
  Duration blame_without_progress = kHour;
  Duration blame_after_stop = 5 * kMinute;
  Duration fault_repeat_gap = 10 * kMinute;
  std::map<std::int64_t, XidOverride> xids;

  Duration board_silence = 5 * kMinute;
  Duration board_removal = kDay;

  Duration assumed_startup = 5 * kMinute;  ///< These three make `goodput_estimated`.
  Duration assumed_checkpoint_interval = kHour;
  Duration assumed_checkpoint_cost = kMinute;

  bool operator==(const Rules&) const = default;
};

}  // namespace fleetpulse
