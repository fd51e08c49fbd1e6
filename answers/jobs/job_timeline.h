#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "models/goodput/totals.h"
#include "state/fold/snapshot.h"

namespace fleetpulse::answers {

struct Checkpoint {
  Time time;  ///< When it was complete.
  std::int64_t step = 0;
};

/// One job's ledger in periods short enough to draw.
struct JobTimeline {
  static constexpr std::int64_t kMaxPeriods = 500;

  TimeRange range;  ///< Whole periods. Empty for a job that did not run in the range asked for.
  Duration period{};
  std::map<Time, goodput::Totals> periods;  ///< By start; those without GPU time may be absent.
  std::int64_t checkpoint_count = 0;
  std::vector<Checkpoint> checkpoints;  ///< In time order: the last of each period.
};

/// The part of the job's life that falls in `range`. `cluster` must be one of the snapshot's.
/// Absent for a job that is not known.
std::optional<JobTimeline> job_timeline(const state::Snapshot& snapshot, const std::string& cluster,
                                        std::string_view job, TimeRange asked);

}  // namespace fleetpulse::answers
