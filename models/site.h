#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "models/hardware.h"
#include "models/rules.h"

namespace fleetpulse {

/// What a switchboard's readings are measured against when they do not say.
struct BoardSpec {
  std::optional<double> limit_watts;
  std::optional<double> gpus;
  std::optional<std::int64_t> free_positions;
};
using BoardSpecs = std::map<std::string, BoardSpec, std::less<>>;

struct ClusterSpec {
  std::optional<double> gpus;
  BoardSpecs boards;
};

/// Everything that figures depend on besides events and the time.
struct Site {
  Rules rules;
  HardwareCatalog hardware;
  std::map<std::string, ClusterSpec, std::less<>> clusters;

  /// Null for a board that is not configured.
  const BoardSpec* find_board(std::string_view cluster, std::string_view board) const {
    const auto spec = clusters.find(cluster);
    if (spec == clusters.end()) {
      return nullptr;
    }
    const auto found = spec->second.boards.find(board);
    return found == spec->second.boards.end() ? nullptr : &found->second;
  }
};

}  // namespace fleetpulse
