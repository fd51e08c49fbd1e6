#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "state/fold/snapshot.h"
#include "state/tables/schema.h"

namespace fleetpulse::answers {

/// How far back rates and rankings look by default.
inline constexpr Duration kReliabilityHorizon = 90 * kDay;

/// The whole days of kReliabilityHorizon, and today.
TimeRange recent_days(const state::Snapshot& snapshot);

struct JobInterruption : state::InterruptionRecord {
  std::string job;
  state::AttemptIndex attempt;

  /// The node that failed, where that is known.
  const std::string& node() const {
    return interruption.fault ? interruption.fault->node : named_node;
  }
  /// The time of the fault to blame, else of the interruption.
  Time onset() const { return interruption.fault ? interruption.fault->time : interruption.time; }
  /// Whether the job recovered without going back to a checkpoint.
  bool is_local() const { return interruption.kind == goodput::StopKind::kDegraded; }
  double cost_gpu_hours() const;
};

/// Visits the cluster's interruptions in time order. Hardware is as it was reported.
void visit_interruptions(const state::Snapshot& snapshot, std::string_view cluster, TimeRange range,
                         const std::function<void(JobInterruption&&)>& visit);

/// Visits the cluster's totals by hardware, as reported, and size band.
void visit_totals_by_size(
    const state::Snapshot& snapshot, const std::string& cluster, TimeRange range,
    const std::function<void(std::string_view, double, const goodput::Totals&)>& visit);

}  // namespace fleetpulse::answers
