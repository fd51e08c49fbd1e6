#pragma once

// What this folder's questions share.

#include <optional>

#include "answers/parameters.h"
#include "models/cost/charges.h"
#include "models/cost/periods.h"

namespace fleetpulse::answers {

inline constexpr http::Text kMonth{"month", "YYYY-MM",
                                   "A month of the site's time zone, in place of `from` and `to`"};

/// `month`, which excludes `from` and `to`.
std::optional<cost::Month> month_of(const http::Parameters& parameters, std::string_view time_zone);

/// `month`, or else `from` and `to`.
TimeRange month_or_range(const Asking& asking);

/// A statement's `by`.
cost::Grouping grouping_of(const http::Parameters& given);

Question statement_question();
Question closing_question();
Question availability_question();

}  // namespace fleetpulse::answers
