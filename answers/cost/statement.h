#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "models/cost/closing.h"
#include "models/cost/periods.h"
#include "state/fold/snapshot.h"

namespace fleetpulse::answers {

struct StatementQuery {
  std::optional<std::string> cluster;
  TimeRange range;
  cost::Grouping by;
  bool refunds_infrastructure = false;  ///< A closed month keeps the choice it was issued with.
};

/// A range's charges, rounded month by month so that months add up to their year.
struct Statement {
  cost::Lines lines;
  cost::Lines unheld;
  std::map<std::string, cost::Lines> adjustments;  ///< By the closed month that they correct.
  std::string currency;
  std::optional<Time> closed_at;  ///< The latest closing, if all of the range is closed.

  std::set<std::string> closed_months;
  std::set<std::string> cut_months;  ///< Closed, but only partly in the range, so not as issued.
  std::set<std::string> unrefunded_months;  ///< Closed without the refunds that are asked for.
  std::set<std::string> unsized_clusters;   ///< Those that `unheld` leaves out.

  /// The lines of the period before. Absent if that is before all history, or not comparable.
  std::optional<cost::Lines> previous;
};

/// Throws an http::Problem if a month was closed in another time zone, or the range mixes
/// currencies.
Statement draw_up_statement(const state::Snapshot& snapshot, const StatementQuery& query);

/// The events that close `month` for each selected cluster that still has it open. The query's
/// range and grouping are not used.
std::vector<Event> closing_events(const state::Snapshot& snapshot, const StatementQuery& query,
                                  const cost::Month& month);

}  // namespace fleetpulse::answers
