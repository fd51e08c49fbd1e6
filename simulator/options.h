#pragma once

#include <chrono>
#include <cstdint>

#include "base/time.h"

namespace fleetpulse::simulator {

inline constexpr std::int64_t kGpusPerNode = 8;
inline constexpr std::int64_t kMinGpus = 64;
inline constexpr std::int64_t kMaxGpus = 2'000'000;

/// The fleet to simulate. Equal options give equal events.
struct Options {
  std::uint64_t seed = 1;
  /// From `kMinGpus` to `kMaxGpus`, rounded down to whole nodes.
  std::int64_t gpus = 8192;
  Time start = std::chrono::sys_days{std::chrono::year{2026} / 1 / 1};

  /// About how often a trainer reports, from 5 seconds to 5 minutes.
  Duration progress_interval = kMinute;
  /// How often each switchboard is read: from a second to a day, or zero for never.
  Duration power_interval = kMinute;
  /// How often each GPU is sampled: from 5 seconds to 5 minutes, or zero for never.
  Duration sample_interval{0};
  Time samples_from = kDistantPast;  ///< For a long history of which only the end is sampled.

  /// Fatal faults of a sound node, up to 1,000. Llama 3 saw 3.8 interruptions, and Meta's research
  /// clusters 2.34 and 6.5 failures.
  double failures_per_1000_node_days = 3.8;
  double bad_node_share = 0.02;
  /// How many times as often a bad node fails, from 1 to 1,000.
  double bad_node_factor = 10;
  /// How often a rack of four nodes loses power, up to 1,000.
  double outages_per_1000_rack_days = 0;

  /// The standard deviation of log throughput between attempts of one workload, up to 0.5.
  double throughput_noise = 0.05;

  /// The share of GPUs set aside for large pretraining jobs, up to 0.8. The rest runs a mix of jobs
  /// that average about 10 GPUs, so 0 gives the most jobs.
  double pretraining_share = 0.6;
  /// Multiplies how long jobs run, from 0.1 to 10. Below 1, more of them pass through in a day.
  double job_length_scale = 1;
};

}  // namespace fleetpulse::simulator
