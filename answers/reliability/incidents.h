#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "answers/reliability/interruptions.h"
#include "answers/selection.h"
#include "models/reliability/incidents.h"

namespace fleetpulse::answers {

/// What some interruptions cost.
struct Waste {
  double recovery_gpu_hours = 0;
  double lost_gpu_hours = 0;
  double degraded_gpu_hours = 0;
  double startup_gpu_hours = 0;
  double estimated_gpu_hours = 0;  ///< Of jobs that report no progress, by assumption.
  std::optional<double> money;     ///< Of the hardware that has a price.
  double unpriced_gpu_hours = 0;

  double gpu_hours() const {
    return recovery_gpu_hours + lost_gpu_hours + degraded_gpu_hours + startup_gpu_hours +
           estimated_gpu_hours;
  }
  Waste& operator+=(const Waste& other);
};

Waste waste_of(const JobInterruption& interruption, const Site& site);

struct StoppedJob {
  JobInterruption stop;  ///< With canonical hardware.
  Waste waste;
};

/// The interruptions that one failure caused.
struct Incident {
  static constexpr std::size_t kMaxJobs = 20;

  std::string cluster;
  Time time;  ///< Of its first fault, else its first interruption; as are the next three.
  reliability::Cause cause = reliability::Cause::kUnknown;
  std::optional<reliability::FaultId> fault;
  std::optional<goodput::Failure> failure;
  reliability::Scope scope = reliability::Scope::kJob;
  bool infrastructure = false;
  std::vector<std::string> nodes;  ///< Those to blame, sorted.
  std::string rack;                ///< Where they share one.
  std::int64_t interruptions = 0;
  /// Until the last job was back. Absent if any has not resumed.
  std::optional<Duration> time_to_resume;
  Waste waste;
  std::vector<StoppedJob> jobs;  ///< The costliest.
};

struct CauseCost {
  reliability::Cause cause = reliability::Cause::kUnknown;
  std::int64_t incidents = 0;
  std::int64_t interruptions = 0;
  Waste waste;

  /// Also takes its cause.
  CauseCost& operator+=(const CauseCost& other);
};

enum class IncidentOrder : std::uint8_t { kCost, kTime };

struct IncidentFilter {
  std::optional<reliability::Cause> cause;
  std::optional<std::string> node;  ///< These two keep only the interruptions that match.
  std::optional<std::string> job;
  bool only_infrastructure = false;
  IncidentOrder order = IncidentOrder::kCost;

  bool operator==(const IncidentFilter&) const = default;
};

struct Incidents {
  CauseCost total;                  ///< Its cause means nothing.
  std::vector<CauseCost> by_cause;  ///< Costliest first.
  std::vector<Incident> incidents;  ///< Costliest or newest first, up to the limit.
};

Incidents list_incidents(const state::Snapshot& snapshot, const Selection& selection,
                         const IncidentFilter& filter = {});

}  // namespace fleetpulse::answers

template <>
inline constexpr auto fleetpulse::kNames<fleetpulse::answers::IncidentOrder> =
    names("cost", "time");
