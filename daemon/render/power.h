#pragma once

#include <span>

#include "daemon/query/windows.h"

namespace fleetpulse::render {

std::string power_json(std::optional<Time> as_of,
                       std::span<const std::pair<std::string, query::ClusterFigures>> clusters);

}  // namespace fleetpulse::render
