#pragma once

// The part of `plan power` that is about power caps.

#include <optional>
#include <string>
#include <vector>

#include "answers/json_values.h"
#include "base/json/object.h"
#include "models/power/cap_plan.h"
#include "models/power/site_plan.h"
#include "state/fold/snapshot.h"

namespace fleetpulse::answers {

struct CapsAnswer {
  power::CapLadder ladder;
  std::vector<std::pair<std::string, power::BoardCaps>> boards;
};

/// For the boards as the plan's moves leave them. Absent unless some board's GPUs, and the
/// cluster's hardware, are known.
std::optional<CapsAnswer> plan_caps(const state::Snapshot& snapshot, const std::string& cluster,
                                    const power::SitePlan& site);

void describe_caps(json::Object& out, const CapsAnswer& caps);

std::string caps_section(const Json& caps);

}  // namespace fleetpulse::answers
