#include "daemon/metrics/subjects.h"

namespace fleetpulse::metrics {

void add_budgets(const Cluster& /*cluster*/, Families& /*families*/) {}

}  // namespace fleetpulse::metrics
