#pragma once

// A month as it was issued, and the text in which events carry it: two lines of JSON. The first has
// the charges by all but job, and the second by job too, so that most readers stop after the first.

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "events/closed_statement.h"
#include "models/cost/charges.h"

namespace fleetpulse::cost {

/// One cluster's charges for a month, or part of one.
struct Bill {
  Charges held;
  std::optional<Charges> unheld;  ///< By cluster and hardware. Absent if the size is not known.
  std::map<std::string, Charges> adjustments;  ///< By the closed month that they correct.
};

struct Closing {
  Time time;  ///< When it was closed, which its events say.
  TimeRange range;
  std::string time_zone;
  std::string currency;
  bool refunds_infrastructure = false;
  /// If the month was closed for the whole fleet, the clusters that it had then.
  std::vector<std::string> fleet;
  Bill bill;
};

/// Every dimension, with or without the job.
Grouping finest_grouping(bool by_job);

/// The events that close `month`. The bill of `closing` is by job.
std::vector<ClosedStatementPart> to_parts(const std::string& month, const Closing& closing);

/// Reads either line of the text, without `time`. Absent if `to_parts` did not write it.
std::optional<Closing> parse_closing(std::string_view line);

}  // namespace fleetpulse::cost
