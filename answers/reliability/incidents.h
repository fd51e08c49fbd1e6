#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "answers/reliability/interruptions.h"
#include "answers/selection.h"
#include "models/reliability/incidents.h"
#include "models/reliability/waste.h"

namespace fleetpulse::answers {

/// At the price of the moment of the interruption.
reliability::Waste waste_of(const JobInterruption& interruption, const Site& site,
                            std::string_view cluster);

struct StoppedJob {
  JobInterruption stop;  ///< With canonical hardware.
  reliability::Waste waste;
};

/// The interruptions that one failure caused.
struct Incident {
  static constexpr std::size_t kMaxJobs = 20;

  std::string id;  ///< From its earliest interruption, so blame does not change it.
  std::string cluster;
  // The next four fields describe the incident's first fault, or else its first interruption.
  Time time;
  reliability::Cause cause = reliability::Cause::kUnknown;
  std::optional<reliability::FaultId> fault;
  std::optional<goodput::Failure> failure;

  reliability::Scope scope = reliability::Scope::kJob;
  bool infrastructure = false;
  std::vector<std::string> nodes;  ///< The nodes to blame, sorted.
  std::string rack;                ///< Empty unless the nodes share one.
  std::int64_t interruptions = 0;
  /// Until the last job was back. Absent if any has not resumed.
  std::optional<Duration> time_to_resume;
  reliability::Waste waste;
  std::vector<StoppedJob> jobs;  ///< The costliest, up to kMaxJobs.
};

enum class IncidentOrder : std::uint8_t { kCost, kTime };

struct IncidentFilter {
  std::optional<reliability::Cause> cause;
  // `node` and `job` select interruptions, so an incident may be listed with some left out.
  std::optional<std::string> node;
  std::optional<std::string> job;
  bool only_infrastructure = false;
  IncidentOrder order = IncidentOrder::kCost;

  bool operator==(const IncidentFilter&) const = default;
};

struct Incidents {
  reliability::CauseCost total;                  ///< Over all causes; ignore its `cause`.
  std::vector<reliability::CauseCost> by_cause;  ///< Costliest first.
  std::vector<Incident> incidents;               ///< Costliest or newest first, up to the limit.
};

Incidents list_incidents(const state::Snapshot& snapshot, const Selection& selection,
                         const IncidentFilter& filter = {});

}  // namespace fleetpulse::answers

template <>
inline constexpr auto fleetpulse::kNames<fleetpulse::answers::IncidentOrder> =
    names("cost", "time");
