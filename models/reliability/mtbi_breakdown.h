#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "models/reliability/cluster_nodes.h"
#include "models/reliability/statistics.h"

namespace fleetpulse::reliability {

enum class Breakdown : std::uint8_t { kHardware, kCause, kSize, kDriver, kFirmware };

}  // namespace fleetpulse::reliability

template <>
inline constexpr auto fleetpulse::kNames<fleetpulse::reliability::Breakdown> =
    names("hardware", "cause", "size", "driver", "firmware");

namespace fleetpulse::reliability {

/// GPU time that jobs of one size had on one type of hardware.
struct JobExposure {
  std::string hardware;  ///< Canonical.
  double size_band = 0;
  double gpu_hours = 0;
  std::int64_t interruptions = 0;  ///< Infrastructure only.
};

/// An interruption that the infrastructure is to blame for.
struct InfrastructureStop {
  std::string node;  ///< Empty if it is not known.
  Time time;         ///< Of the fault to blame, where there is one.
  double gpus = 0;
  double size_band = 0;
  bool is_local = false;                 ///< The job recovered without going back to a checkpoint.
  std::optional<double> cost_gpu_hours;  ///< Absent unless the job reports progress.
  std::optional<Duration> time_to_resume;
};

struct MtbiRow {
  std::string key;  ///< Empty where the label is not known.
  double gpu_hours = 0;
  std::int64_t interruptions = 0;  ///< Infrastructure only, but for the rows by cause.
  /// Node failures over node-days. Zero in the rows by size.
  Tally failures;
};

struct MtbiBreakdown {
  MtbiRow total;
  EnumMap<Breakdown, std::vector<MtbiRow>> rows;
};

/// `nodes` has the failures of the same time. `by_cause` counts all interruptions.
MtbiBreakdown break_down_mtbi(const ClusterNodes& nodes, std::span<const JobExposure> exposures,
                              std::span<const InfrastructureStop> stops,
                              const EnumMap<Cause, std::int64_t>& by_cause);

/// One way of recovering from infrastructure interruptions, in jobs that report progress.
struct RecoveryFigures {
  std::int64_t interruptions = 0;
  double cost_gpu_hours = 0;
  std::optional<double> median_time_to_resume_s;
};

struct Recoveries {
  RecoveryFigures local;
  RecoveryFigures checkpoint;
  /// What the local recoveries would have cost from a checkpoint, less what they did. Absent
  /// without a local recovery and three from a checkpoint.
  std::optional<double> saved_gpu_hours;
};

/// Compares each local recovery with the mean recovery from a checkpoint among jobs of its size, or
/// among all jobs where its size has fewer than three.
Recoveries compare_recoveries(std::span<const InfrastructureStop> stops);

}  // namespace fleetpulse::reliability
