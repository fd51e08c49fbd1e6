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
  /// A trainer's event this soon after its attempt's end is taken to have come before the end.
  Duration clock_skew = kMinute;
  /// A step that is reported again this soon is taken for another rank's report of it.
  Duration rank_window = kMinute;
  /// A start after this much silence begins a new attempt, though the last one's end never came.
  Duration lost_end_gap = 10 * kMinute;
  Duration job_expiry = 30 * kDay;  ///< An id unused for this long names a new job.

  /// Steps have stalled if they took `stall_factor` times the usual and `stall_excess` longer.
  double stall_factor = 3;
  Duration stall_excess = 2 * kMinute;
  /// More time than this after an attempt's last report may be a hang, or be unreported.
  Duration long_tail = 10 * kMinute;
  /// An attempt that reported progress stops accruing GPU time after this much silence.
  Duration silence_limit = kDay;
  Duration default_time_limit = 30 * kDay;

  Duration blame_before_progress = kMinute;
  Duration blame_without_progress = kHour;
  Duration blame_after_stop = 5 * kMinute;
  Duration fault_repeat_gap = 10 * kMinute;
  std::map<std::int64_t, XidOverride> xids;

  Duration board_silence = 5 * kMinute;
  Duration board_removal = kDay;

  /// What `goodput_estimated` assumes of jobs that report no progress.
  Duration assumed_startup = 5 * kMinute;
  Duration assumed_checkpoint_interval = kHour;
  Duration assumed_checkpoint_cost = kMinute;

  bool operator==(const Rules&) const = default;
};

}  // namespace fleetpulse
