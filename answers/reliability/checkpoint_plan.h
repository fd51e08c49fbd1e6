#pragma once

#include <optional>
#include <string>
#include <vector>

#include "answers/selection.h"
#include "models/reliability/checkpoints.h"

namespace fleetpulse::answers {

/// What is absent is taken from the events, or else from the rules' assumptions.
struct CheckpointRequest {
  std::optional<double> gpus;
  std::optional<double> mtbf_s;
  std::optional<double> write_s;
  std::optional<double> restart_s;
  std::optional<double> interval_s;  ///< An interval to compare with the best.
  std::string hardware;              ///< Canonical. Empty for any.
};

/// A running job, at the interval and the cost of its last few checkpoints.
struct CheckpointAdvice {
  std::string cluster;
  std::string job;
  double gpus = 0;
  reliability::CheckpointedJob model;
  double interval_s = 0;
  double saving_gpu_hours_per_day = 0;  ///< If the job took the best interval.
};

struct CheckpointPlan {
  std::optional<reliability::CheckpointedJob> model;  ///< Absent where no failure rate is known.
  std::vector<CheckpointAdvice> jobs;                 ///< Greatest saving first, up to the limit.
  std::vector<std::string> notes;
};

/// The selection's range is not used. Only each cluster's 1,000 largest running jobs are read.
CheckpointPlan plan_checkpoints(const state::Snapshot& snapshot, const Selection& selection,
                                const CheckpointRequest& request);

}  // namespace fleetpulse::answers
