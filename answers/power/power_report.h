#pragma once

// TRANSITION: delete this file once the report includes descriptions.h.

#include "answers/power/descriptions.h"
#include "base/json/writer.h"

namespace fleetpulse::answers {

inline Json power_entry(const ClusterPower& power) {
  return Json::parse(json::to_line(power, describe_cluster_power));
}

}  // namespace fleetpulse::answers
