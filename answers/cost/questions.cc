#include "answers/cost/questions.h"

#include "answers/expiry.h"
#include "base/text.h"

namespace fleetpulse::answers {

std::optional<cost::Month> month_of(const http::Parameters& parameters,
                                    std::string_view time_zone) {
  const std::optional<std::string> name = kMonth(parameters);
  if (!name) {
    return std::nullopt;
  }
  if (kFrom(parameters) || kTo(parameters)) {
    throw http::Problem(http::kBadRequest, "give a month, or from and to, but not both", "month");
  }
  std::optional month = cost::month_named(*name, time_zone);
  if (!month) {
    throw http::Problem(http::kBadRequest, quote(*name) + " is not a month such as 2026-03",
                        "month");
  }
  return month;
}

TimeRange month_or_range(const Asking& asking) {
  const std::optional month = month_of(asking.parameters, asking.snapshot.site->time_zone);
  if (month) {
    require_detail(asking.snapshot, known_cluster(asking), month->range.from);
  }
  return month ? month->range : range(asking);
}

std::vector<Question> about_cost() {
  return {statement_question(), closing_question(), availability_question()};
}

}  // namespace fleetpulse::answers
