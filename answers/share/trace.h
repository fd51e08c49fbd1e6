#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "models/share/replay.h"
#include "state/fold/snapshot.h"

namespace fleetpulse::answers {

/// What a replayed scheduler is told of how long jobs will run.
enum class Runtimes : std::uint8_t { kLimit, kPredicted, kActual };

struct Trace {
  std::vector<share::TraceJob> jobs;  ///< In order of submission.
  std::optional<share::ClusterSize> cluster_size;
  Time last_start = kDistantPast;
  double peak_gpus = 0;  ///< The most that its jobs held at once.
};

/// The cluster's ended attempts that began to wait in `range`, each as a job of its own.
/// A prediction is the P90 that could have been made at the job's
/// real submission, from the attempts of this trace that had ended by then.
Trace trace_of(const state::Snapshot& snapshot, const std::string& cluster, TimeRange range,
               Runtimes runtimes);

}  // namespace fleetpulse::answers

template <>
inline constexpr auto fleetpulse::kNames<fleetpulse::answers::Runtimes> =
    names("limit", "predicted", "actual");
