#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "answers/selection.h"
#include "models/goodput/totals.h"

namespace fleetpulse::answers {

struct JobTotals {
  std::string cluster;
  std::string job;
  goodput::Totals totals;
};

struct LargestJobs {
  std::vector<JobTotals> jobs;  ///< Most allocated time first, then by job and cluster.
  bool has_more = false;
};

/// A page of the jobs that did anything in the range, after the `offset` largest. It reads only
/// the jobs that are large enough to have a chance, and the slices of those on the page.
LargestJobs largest_jobs(const state::Snapshot& snapshot, const Selection& selection,
                         std::size_t offset);

}  // namespace fleetpulse::answers
