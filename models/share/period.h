#pragma once

#include <string_view>

#include "models/site.h"

namespace fleetpulse::share {

/// The period of `time_zone`'s calendar that holds `time`.
TimeRange period_around(Time time, BudgetPeriod period, std::string_view time_zone);

/// The earliest start of the current period of any budget in GPU-hours. `now` if there is none.
Time earliest_period_start(const Site& site, Time now);

/// The GPUs that would spend a budget of `gpu_hours` evenly over a period of average length.
double steady_gpus(const Budget& budget);

}  // namespace fleetpulse::share
