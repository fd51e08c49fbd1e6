#pragma once

#include <string>
#include <vector>

namespace fleetpulse::simulator {

class Site;

/// A row of a rack file. A service rack has no nodes.
struct Rack {
  std::string cluster;
  std::string name;
  std::string board;
  double watts = 0;  ///< What a service rack draws, or what a compute rack is provisioned for.
  std::vector<std::string> nodes;
};

/// The compute racks, and service racks that add up to each board's service load.
std::vector<Rack> racks_of(const Site& site);

}  // namespace fleetpulse::simulator
