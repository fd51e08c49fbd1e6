#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "base/enum_names.h"
#include "base/time.h"
#include "models/reliability/cause.h"

namespace fleetpulse::goodput {

/// Millionths of a GPU times milliseconds. An integer, so that taking back is exact.
using GpuTime = __int128;

GpuTime gpu_time(double gpus, Duration duration);
double to_gpu_hours(GpuTime time);

/// Rounds down. A `share` outside 0 to 1 gives none or all.
GpuTime share_of(GpuTime whole, double share);

/// Where an allocated GPU-second went. docs/measures.md defines each.
enum class Bucket : std::uint8_t {
  kProductive,
  kStartup,
  kCheckpoint,
  kPaused,
  kStalled,
  kLost,
  kRecovery,
  kDegraded,
  kShutdown,
  kUnreported,
};

}  // namespace fleetpulse::goodput

template <>
inline constexpr auto fleetpulse::kNames<fleetpulse::goodput::Bucket> =
    names("productive", "startup", "checkpoint", "paused", "stalled", "lost", "recovery",
          "degraded", "shutdown", "unreported");

namespace fleetpulse::goodput {

/// The sums behind every goodput and MTBI figure, for some attempts over some time.
struct Totals {
  GpuTime allocated = 0;
  EnumMap<Bucket, GpuTime> buckets;
  GpuTime queued = 0;
  GpuTime assumed_productive = 0;  ///< The part of `unreported` that the estimate takes as useful.
  std::int64_t attempts = 0;       ///< Counted when they start.
  std::int64_t attempts_without_gpus = 0;
  EnumMap<reliability::Cause, std::int64_t> interruptions_by_cause;
  std::int64_t infrastructure_interruptions = 0;
  std::int64_t local_interruptions = 0;
  std::int64_t planned_stops = 0;

  /// Whether the buckets sum to `allocated`, as they always should.
  bool is_balanced() const;
  std::int64_t interruptions() const;
  /// Absent when no time was reported.
  std::optional<double> goodput() const;
  /// These two are absent when no time was allocated.
  std::optional<double> coverage() const;
  std::optional<double> estimated_goodput() const;

  Totals& operator+=(const Totals& other);
  bool operator==(const Totals&) const = default;
};

/// What totals are kept apart by, within a cluster. An empty label is unknown.
struct Labels {
  std::string hardware;
  std::string job_class;
  std::string team;
  std::string user;

  auto operator<=>(const Labels&) const = default;
};

}  // namespace fleetpulse::goodput
