#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "base/enum_names.h"
#include "base/time.h"

namespace fleetpulse {

enum class CollectorType : std::uint8_t { kSlurm, kKubernetes, kPrometheus };
template <>
inline constexpr auto kNames<CollectorType> = names("slurm", "kubernetes", "prometheus");

/// How one collector has fared since its process started. It holds no credential.
struct CollectorStatus {
  std::string name;
  CollectorType type = CollectorType::kSlurm;
  std::string cluster;  ///< As configured, or else of the newest event that named one.
  Duration interval{0};
  std::optional<Time> last_success;
  /// Why the last round failed. Empty if it succeeded, or if none has ended yet.
  std::string error;
  std::optional<Time> failing_since;
  /// What the last round could not read although it succeeded, and what to do about it.
  std::string warning;
  /// Everything before this has been read from the source, and is safe.
  std::optional<Time> collected_until;
  /// How much of the history has been read, from 0 to 1. Absent once the collector follows.
  std::optional<double> backfill_ratio;
  std::int64_t rounds = 0;
  std::int64_t failures = 0;
  std::int64_t events = 0;
  std::int64_t rejected = 0;

  bool is_up() const { return last_success && error.empty(); }
};

}  // namespace fleetpulse
