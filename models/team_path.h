#pragma once

#include <string_view>

namespace fleetpulse {

/// Whether `team` is `parent` or below it, as `research/nlp` is below `research`.
constexpr bool is_within_team(std::string_view team, std::string_view parent) {
  return team.starts_with(parent) && (team.size() == parent.size() || team[parent.size()] == '/');
}

}  // namespace fleetpulse
