#include "answers/share/descriptions.h"

#include "answers/share/common.h"
#include "base/statistics.h"
#include "models/reliability/statistics.h"

namespace fleetpulse::answers {

void describe_waits(json::Object& out, const std::vector<double>& waits_s) {
  out.name("Waits");
  out.field("jobs", waits_s.size());
  out.field("mean_s", mean_or_null(waits_s));
  out.field("p50_s", percentile(waits_s, 0.5));
  out.field("p90_s", percentile(waits_s, 0.9));
  out.field("max_s", percentile(waits_s, 1));
}

}  // namespace fleetpulse::answers
