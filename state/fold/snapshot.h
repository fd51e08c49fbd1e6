#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <algorithm>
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

/// What this process has learned of since it started. Duplicates and repeats do not count, and
/// nothing here ever falls.
struct ClusterCounters {
  EnumMap<FaultCategory, EnumMap<Severity, std::int64_t>> faults;
  EnumMap<EndState, std::int64_t> attempts_ended;
  /// When the newest fatal fault began, by its own clock. Stored faults count too.
  EnumMap<FaultCategory, std::optional<Time>> last_fatal_fault;
};

/// What this process has read since it started, duplicates included.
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
  /// Open attempts, whose time since their last mark is in no stored total.
  std::vector<std::shared_ptr<const goodput::RunningAttempt>> running;
};

/// Everything known at one publication. It never changes, so any thread may query it at leisure.
struct Snapshot {
  Time now;  ///< The epoch, under the event clock, until there is an event.
  std::shared_ptr<const Site> site;
  View store;
  std::map<std::string, ClusterSnapshot, std::less<>> clusters;
  InputCounters counters;
  std::shared_ptr<Memo> memo;  ///< One for all of a pipeline's snapshots.
  TrainingChanges training_changes;

  /// The epoch until there is an event.
  Time newest_event() const {
    Time newest{};
    for (const auto& [name, cluster] : clusters) {
      newest = std::max(newest, cluster.info.last_time());
    }
    return newest;
  }
};

}  // namespace fleetpulse::state
