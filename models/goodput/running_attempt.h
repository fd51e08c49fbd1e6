#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "models/goodput/account.h"
#include "models/goodput/feed_outages.h"
#include "models/goodput/slicer.h"

namespace fleetpulse::goodput {

/// An attempt that has not ended. Its time since the last mark depends on now, so it is worked out
/// for each question and never stored.
struct RunningAttempt {
  std::string job;
  std::shared_ptr<const Account> account;
  Slicer slicer;  ///< With nothing waiting.
  Time last_event;
  std::int64_t last_step = 0;
  std::optional<double> throughput;
  GpuTime allocated_before = 0;     ///< To the job's earlier attempts.
  Time last_listed = kDistantPast;  ///< When a scheduler's list last showed the job running.

  /// When the attempt stops accruing GPU time, unless it is heard from or listed again.
  Time silent_from(const Rules& rules) const;
  bool is_silent(Time now, const Rules& rules) const { return now > silent_from(rules); }

  /// `now`, but no earlier than the last event and no later than `silent_from`.
  Time accrues_until(Time now, const Rules& rules) const;

  /// From the last mark, or the start, to `accrues_until`. `silence` is the cluster's.
  std::vector<Slice> tail(Time now, const Rules& rules,
                          const std::optional<Silence>& silence) const;

  /// How long a hung attempt has gone without a step, not counting outages of the feed.
  std::optional<Duration> hung_for(Time now, const Rules& rules,
                                   const std::optional<Silence>& silence) const;
};

}  // namespace fleetpulse::goodput
