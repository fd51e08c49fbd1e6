#include "simulator/racks.h"

#include <algorithm>
#include <cmath>

#include "simulator/hardware.h"
#include "simulator/site.h"

namespace fleetpulse::simulator {
namespace {

constexpr double kLargestServiceRackWatts = 15'000;
/// Small boards get small service racks, or none could be moved without overloading another board.
constexpr double kLargestServiceRackShare = 0.03;

}  // namespace

std::vector<Rack> racks_of(const Site& site) {
  std::vector<Rack> racks;
  for (const Pool& pool : site.pools) {
    for (std::size_t offset = 0; offset < pool.node_count; ++offset) {
      const std::size_t index = pool.first_node + offset;
      const Node& node = site.nodes[index];
      if (offset % kNodesPerRack == 0) {
        racks.push_back({site.clusters[pool.cluster].name, "rack-" + std::to_string(index),
                         site.boards[node.board].name});
      }
      racks.back().nodes.push_back(node.name);
      racks.back().watts += kProvisioned * hardware()[node.pool].watts * kGpusPerNode;
    }
  }
  std::size_t number = 0;
  for (const Board& board : site.boards) {
    const double largest =
        std::min(kLargestServiceRackWatts, kLargestServiceRackShare * board.limit_watts);
    const auto count = static_cast<std::size_t>(std::ceil(board.service_watts / largest));
    for (std::size_t each = 0; each < count; ++each) {
      racks.push_back({site.clusters[board.cluster].name, "service-" + std::to_string(++number),
                       board.name, std::round(board.service_watts / static_cast<double>(count))});
    }
  }
  return racks;
}

}  // namespace fleetpulse::simulator
