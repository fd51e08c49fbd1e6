#pragma once

// What the store shows of the feeds that fill it: what arrives, and whether it joins up.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "models/feeds/clock_shift.h"
#include "state/fold/snapshot.h"

namespace fleetpulse::answers {

/// What a site has to supply, in the order in which it is worth adding. Finer than `Feed`.
enum class FeedKind : std::uint8_t { kJobs, kQueue, kNodes, kGpuSamples, kFaults, kSteps, kPower };

/// A feed that has a period is `stopped` when it is overdue. One that has none is only `quiet`.
enum class FeedState : std::uint8_t { kMissing, kAlive, kQuiet, kStopped };

}  // namespace fleetpulse::answers

template <>
inline constexpr auto fleetpulse::kNames<fleetpulse::answers::FeedKind> =
    names("jobs", "queue", "nodes", "gpu_samples", "faults", "steps", "power");
template <>
inline constexpr auto fleetpulse::kNames<fleetpulse::answers::FeedState> =
    names("missing", "alive", "quiet", "stopped");

namespace fleetpulse::answers {

/// How far back from a cluster's newest event faults and samples are counted.
inline constexpr Duration kSurveyedSpan = 7 * kDay;

struct FeedHealth {
  FeedState state = FeedState::kMissing;
  std::optional<Time> last_event;
};

/// Another cluster that seems to be the same machines.
struct Twin {
  std::string cluster;
  std::string example;  ///< A node or job that both have, as `node "gx01"`.
};

struct ClusterSurvey {
  std::string cluster;
  TimeRange range;
  EnumMap<FeedKind, FeedHealth> feeds;
  std::int64_t faults = 0;
  std::int64_t faults_with_job = 0;  ///< A job held the node at the time.
  double busy_gpu_hours = 0;         ///< By the samples.
  double busy_gpu_hours_with_job = 0;
  std::size_t reporting_nodes = 0;         ///< Those with faults, states or samples.
  std::vector<std::string> jobless_nodes;  ///< Those of them that no job has ever named.
  std::string node_of_a_job;               ///< Empty if no job names its nodes.
  std::optional<feeds::ClockShift> fault_shift;
  std::optional<Twin> twin;
  /// It has only jobs, each with a throughput and on no named node, so it is no fleet to watch.
  bool is_benchmarks = false;

  bool has(FeedKind kind) const { return feeds[kind].state != FeedState::kMissing; }
};

/// `cluster` is one of the snapshot's.
ClusterSurvey survey_feeds(const state::Snapshot& snapshot, const std::string& cluster);

}  // namespace fleetpulse::answers
