#pragma once

#include <cstdint>
#include <random>
#include <string>

#include "models/site.h"

namespace fleetpulse {

/// A simulated 100 MW hall: 40 boards of 2.5 MW, each with 15 or 16 compute racks of 72 GPUs and 14
/// to 30 service racks of 5 to 25 kW, of which one in ten is pinned. That is about 1,500 racks.
inline ClusterSpec hundred_megawatt_site(std::uint64_t seed) {
  std::mt19937_64 random{seed};
  const auto between = [&](int least, int most) {
    return least + static_cast<int>(random() % static_cast<unsigned>(most - least + 1));
  };
  ClusterSpec site;
  for (int number = 1; number <= 40; ++number) {
    const std::string board = "msb-" + std::to_string(number);
    const int compute_racks = between(15, 16);
    const int service_racks = between(14, 30);
    site.boards[board] = {.limit_watts = 2.5e6, .free_positions = 36 - service_racks};
    for (int rack = 0; rack < compute_racks + service_racks; ++rack) {
      const bool computes = rack < compute_racks;
      site.racks.push_back({.name = board + "-" + std::to_string(rack),
                            .board = board,
                            .kind = computes ? RackKind::kCompute : RackKind::kService,
                            .gpus = computes ? 72 : 0,
                            .watts = computes ? 120'000 : between(5'000, 25'000),
                            .pinned = !computes && between(1, 10) == 1});
    }
  }
  return site;
}

}  // namespace fleetpulse
