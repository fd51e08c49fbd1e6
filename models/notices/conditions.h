#pragma once

// Notices of trouble that holds now, and is resolved once it no longer does. Each function that
// returns an optional also decides whether there is any.

#include <optional>
#include <span>
#include <string>

#include "models/activity/diagnosis.h"
#include "models/goodput/running_attempt.h"
#include "models/notices/notice.h"
#include "models/power/stranded.h"
#include "models/reliability/node_assessment.h"
#include "models/share/team_report.h"

namespace fleetpulse::notices {

/// Sights one cluster's conditions at one moment. The arguments must outlive it.
class ConditionSighter {
 public:
  /// `last_heard` is the time of the cluster's newest event.
  ConditionSighter(const Site& site, const std::string& cluster, Time now, Time last_heard)
      : site_(site), cluster_(cluster), now_(now), last_heard_(last_heard) {}

  /// `since` is when it last worked. `down_node` is one of the job's that went down near then, or
  /// empty. `suspect` is the GPU whose samples differ from the rest.
  Sighting hung(const goodput::RunningAttempt& running, Time since, Duration hung_for,
                const std::optional<reliability::FaultId>& fault, const std::string& down_node,
                const std::optional<activity::GpuName>& suspect) const;
  Sighting slow(const goodput::RunningAttempt& running, double speed_ratio) const;
  Sighting idle(const goodput::RunningAttempt& running, const share::IdlePeriod& period) const;

  /// Whether the attempt's time limit is near, and comes before its last step.
  bool is_heading_for_limit(const goodput::RunningAttempt& running) const;
  /// For an attempt that `is_heading_for_limit`. `checkpoints` are its last two, latest first.
  std::optional<Sighting> near_limit(const goodput::RunningAttempt& running,
                                     std::span<const Time> checkpoints) const;

  /// `last_failure` is the node's, or that of a job on it.
  Sighting lemon(const reliability::NodeAssessment& node, Time last_failure) const;
  std::optional<Sighting> board(const power::BoardLoad& load, double peak_watts) const;
  std::optional<Sighting> budget(const std::string& team, const share::BudgetStatus& status) const;

 private:
  /// The id comes from `kind`, `subject` and `epoch`, which must be the same on every replica.
  Sighting sighting_of(Kind kind, const std::string& subject, Time epoch) const;
  Sighting of_job(Kind kind, const goodput::RunningAttempt& running, Time epoch) const;
  void set_loss(Notice& notice, const goodput::RunningAttempt& running, Duration lost) const;

  const Site& site_;
  const std::string& cluster_;
  Time now_;
  Time last_heard_;
};

}  // namespace fleetpulse::notices
