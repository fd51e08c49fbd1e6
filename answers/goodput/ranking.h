#pragma once

#include "answers/goodput/report.h"

namespace fleetpulse::answers {

struct RankedGroups {
  std::vector<Group> groups;
  GroupSource later_groups;  ///< See Report.
  bool has_more = false;
};

/// The query's page of the jobs or runs that did anything in the range: most allocated time first,
/// then by name and cluster. It reads only those that are large enough to have a chance, and the
/// slices of those on the page.
RankedGroups rank_groups(const state::Snapshot& snapshot, const ReportQuery& query,
                         TimeRange range);

}  // namespace fleetpulse::answers
