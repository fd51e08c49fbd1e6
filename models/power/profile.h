#pragma once

// Statistics, a history and transients, from a cluster's readings minute by minute.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/enum_names.h"
#include "models/power/aligned_meter.h"
#include "models/power/stranded.h"

namespace fleetpulse::power {

/// The least and greatest load within one step of a history.
struct Band {
  double low_watts = 0;
  double high_watts = 0;
};

/// The load of one board, or of the sum of all. Figures are absent where no minute has one.
struct LoadProfile {
  Duration measured{0};
  std::optional<double> peak_watts;
  std::optional<double> p99_watts;  ///< Of the minutes' greatest loads, by nearest rank.
  std::optional<double> max_swing_watts;
  std::optional<double> max_swing_ratio;
  std::optional<double> max_rise_watts_per_minute;  ///< Rise and fall are both 0 or more.
  std::optional<double> max_fall_watts_per_minute;
  std::vector<std::optional<Band>> history;
};

struct BoardProfile {
  LoadProfile load;
  Duration tightest{0};
  Duration overloaded{0};
};

/// The cluster within one step of a history.
struct StrandedStep {
  std::optional<double> stranded_watts;   ///< The mean over its minutes.
  std::optional<double> gpu_raise_watts;  ///< The least of its minutes.
  std::size_t boards = 0;                 ///< The fewest boards in any minute's sum.
};

/// What a job may do that moves its load.
enum class Trigger : std::uint8_t { kStart, kStop, kCheckpoint };

}  // namespace fleetpulse::power

template <>
inline constexpr auto fleetpulse::kNames<fleetpulse::power::Trigger> =
    fleetpulse::names("start", "stop", "checkpoint");

namespace fleetpulse::power {

struct FedJob {
  std::string job;
  double gpus = 0;  ///< On the board in question.
  EnumMap<Trigger, bool> coincided;
};

/// A minute in which load moved more than in the rest of its hour.
struct Transient {
  std::optional<std::string> board;  ///< Absent for the sum of all boards.
  Time minute;
  Movement movement;
  std::optional<std::size_t> job_count;  ///< Absent where the board's nodes are not known.
  std::vector<FedJob> largest_jobs;
};

struct Profile {
  std::vector<BoardProfile> boards;  ///< In the order of the Stranding that holds this.
  LoadProfile total;
  Stranding at_p99;

  Time history_from;
  Duration step{0};
  std::vector<StrandedStep> history;

  std::vector<Transient> transients;  ///< The cluster's and then boards', each largest first.
};

struct ProfileOptions {
  std::optional<Duration> step;  ///< Whole minutes. By default, one that gives up to 200 points.
  std::size_t transients = 10;   ///< How many to keep for the cluster, and for boards.
  std::optional<std::string> board;  ///< Keep only this board's, beside the cluster's.
};

/// The most points in a history. A step that would give more is lengthened.
inline constexpr std::size_t kMaxHistoryPoints = 2000;

/// Gives one board's readings in a range, in time order, with at most one for each instant.
using ReadingSource = std::function<std::vector<PowerReading>(const std::string& board, TimeRange)>;

/// Joins consecutive `hours` into ranges whose readings are few enough to hold in memory at once.
/// The last range ends with the minute of the newest reading. Neither argument is empty.
std::vector<TimeRange> batches_of(std::span<const Time> hours, std::span<const BoardLoad> boards);

/// Profiles `power`'s boards over `batches`, which are in order and not empty, and are read one at
/// a time. Transients come without their jobs: see transient_jobs.h.
Profile profile(const Stranding& power, const ClusterSpec& cluster, const Rules& rules,
                std::span<const TimeRange> batches, const ReadingSource& read,
                const ProfileOptions& options);

}  // namespace fleetpulse::power
