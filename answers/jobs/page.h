#pragma once

// The documents that the status page draws from, besides those of the other subjects.

#include <span>
#include <string>

#include "answers/jobs/job_timeline.h"

namespace fleetpulse::answers {

struct ClusterSummary {
  std::string cluster;
  Time first_event;
  Time last_event;
  double mtbi_target_gpu_hours = 0;
};

std::string clusters_json(Time now, std::span<const ClusterSummary> clusters);
std::string timeline_json(const JobTimeline& timeline);

}  // namespace fleetpulse::answers
