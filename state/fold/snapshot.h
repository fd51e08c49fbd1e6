#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "events/event.h"
#include "events/notices.h"
#include "events/rejection.h"
#include "models/site.h"
#include "state/store/store.h"
#include "state/tables/cluster_info.h"

namespace fleetpulse::goodput {
struct RunningAttempt;
}

namespace fleetpulse::state {

class Memo;

/// Counts since this process started. Duplicate and repeated events do not count, and no count ever
/// falls.
struct ClusterCounters {
  EnumMap<FaultCategory, EnumMap<Severity, std::int64_t>> faults;
  EnumMap<EndState, std::int64_t> attempts_ended;
  /// When the newest fatal fault began, in event time. Faults from before the start count too.
  EnumMap<FaultCategory, std::optional<Time>> last_fatal_fault;
};

/// Counts of what this process has read since it started, duplicates included.
struct InputCounters {
  std::array<std::int64_t, kEventTypes.size()> events{};
  EnumMap<RejectReason, std::int64_t> rejected;
  EnumMap<SkipReason, std::int64_t> skipped;
  EnumMap<WarningKind, std::int64_t> warnings;
};

/// Counts that rise whenever the data that a predictor learns from changes. Only a rise has
/// meaning.
struct TrainingChanges {
  std::int64_t attempts = 0;
  std::int64_t inference_samples = 0;
};

struct ClusterSnapshot {
  ClusterInfo info;
  ClusterCounters counters;
  /// Open attempts. Their time since their last report of progress is not yet in the stored totals.
  std::vector<std::shared_ptr<const goodput::RunningAttempt>> running;
};

/// Everything known at one publication. It is immutable, so any thread may read it for any time.
struct Snapshot {
  Time now;  ///< The epoch, under the event clock, until there is an event.
  std::shared_ptr<const Site> site;
  View store;
  std::map<std::string, ClusterSnapshot, std::less<>> clusters;
  InputCounters counters;
  std::shared_ptr<Memo> memo;  ///< One for all of a pipeline's snapshots.
  TrainingChanges training_changes;

  /// The time of the newest event, or the epoch if there is none.
  Time newest_event() const {
    Time newest{};
    for (const auto& [name, cluster] : clusters) {
      newest = std::max(newest, cluster.info.last_time());
    }
    return newest;
  }
};

}  // namespace fleetpulse::state
