#pragma once

#include <string>
#include <string_view>

#include "models/power/site_plan.h"

namespace fleetpulse::answers {

std::string power_plan_json(std::string_view cluster, const power::PlanRequest& request,
                            const power::SitePlan& site);
std::string power_plan_tables(std::string_view power_plan_json);

}  // namespace fleetpulse::answers
