#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "answers/reliability/incidents.h"
#include "answers/selection.h"
#include "models/reliability/statistics.h"

namespace fleetpulse::answers {

enum class Breakdown : std::uint8_t { kHardware, kCause, kSize, kDriver, kFirmware };

}  // namespace fleetpulse::answers

template <>
inline constexpr auto fleetpulse::kNames<fleetpulse::answers::Breakdown> =
    names("hardware", "cause", "size", "driver", "firmware");

namespace fleetpulse::answers {

struct MtbiRow {
  std::string key;  ///< Empty where the label is not known.
  double gpu_hours = 0;
  std::int64_t interruptions = 0;  ///< Infrastructure only, but for the rows by cause.
  /// Node failures over node-days. There is no exposure by size.
  reliability::Tally failures;
};

/// One way of recovering from infrastructure interruptions, in jobs that report progress.
struct RecoveryFigures {
  std::int64_t interruptions = 0;
  double cost_gpu_hours = 0;
  std::optional<double> median_time_to_resume_s;
};

struct WindowChange {
  std::string_view window;
  reliability::RateChange change;  ///< Of infrastructure incidents per GPU-hour.
};

struct ClusterMtbi {
  MtbiRow total;  ///< Its key is the cluster.
  double target_gpu_hours = 0;
  bool has_fault_feed = false;
  bool lacks_sound_nodes = false;
  EnumMap<Breakdown, std::vector<MtbiRow>> breakdowns;
  std::vector<WindowChange> changes;

  RecoveryFigures local;
  RecoveryFigures checkpoint;
  /// What the local recoveries would have cost from a checkpoint, less what they did. Absent
  /// unless there were both kinds.
  std::optional<double> saved_gpu_hours;
};

std::vector<ClusterMtbi> mtbi_by_cluster(const state::Snapshot& snapshot,
                                         const Selection& selection);

/// The day and the week up to `end`, each against the four weeks before it. It counts incidents,
/// since the jobs that one switch stops are not independent evidence.
std::vector<WindowChange> rate_changes(const state::Snapshot& snapshot, const std::string& cluster,
                                       Time end);

}  // namespace fleetpulse::answers
