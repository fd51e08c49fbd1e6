#include "answers/power/questions.h"

#include <algorithm>

#include "answers/expiry.h"

namespace fleetpulse::answers {

TimeRange power_range(const Asking& asking, const std::string& cluster) {
  constexpr Duration kDefaultLength = 30 * kDay;
  const auto [from, to] = bounds(asking);
  Time last = asking.snapshot.now;
  if (const auto known = asking.snapshot.clusters.find(cluster);
      known != asking.snapshot.clusters.end()) {
    last = known->second.info.last_event[Feed::kPower].value_or(last);
  }
  const Time end = to.value_or(floor_to(last, kHour) + kHour);
  const Time expired = expired_before(asking.snapshot, cluster);
  const Time start =
      from.value_or(std::max(end - kDefaultLength, to ? std::min(expired, *to) : expired));
  require_detail(asking.snapshot, cluster, start);
  return {start, std::max(start, end)};
}

std::vector<Question> about_power() {
  return {power_question(), power_plan_question()};
}

}  // namespace fleetpulse::answers
