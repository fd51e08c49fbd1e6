#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "models/share/trace.h"

namespace fleetpulse::share {

/// What to change about a trace before it is replayed. By default, nothing.
struct Scenario {
  /// Submissions are moved closer together, or apart, until the GPU-hours that they bring are this
  /// many times what the cluster supplies meanwhile.
  std::optional<double> load;
  std::optional<Duration> length;  ///< Jobs that then arrive later than this are left out.
  /// Jobs that declare no minimum runtime get one, evenly spread from a tenth to all of their limit
  /// or of the site's most, whichever is less.
  bool adds_min_runtimes = false;
  /// Each added debug job has up to the fast lane's GPUs and a limit of 15 minutes, and runs for 1
  /// to 15 minutes. They arrive at random times, each from the team of a random job.
  double debug_jobs_per_day = 0;
  std::uint64_t seed = 1;
};

/// `trace` is in order of submission and not empty, and so is the result.
std::vector<TraceJob> apply_scenario(std::vector<TraceJob> trace, const Scenario& scenario,
                                     double gpus, const ShareSettings& settings);

/// The sizes that the cluster really had. A `load` moves the arrivals, so that dates mean nothing,
/// and the cluster then has its greatest size throughout.
ClusterSize replayed_size(const Trace& trace, const Scenario& scenario);

inline constexpr double kMaxScenarioDays = 3660;
inline constexpr std::size_t kMaxAddedJobs = 100'000;

/// Why a replay would not end in reasonable time.
enum class Oversize : std::uint8_t { kOverACentury, kTooManyAddedJobs };

/// Takes the trace before `apply_scenario` adds any job to it.
std::optional<Oversize> find_oversize(std::span<const TraceJob> trace, const Scenario& scenario,
                                      double gpus);

}  // namespace fleetpulse::share
