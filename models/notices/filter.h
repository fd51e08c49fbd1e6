#pragma once

#include <string>
#include <vector>

#include "models/notices/kind.h"

namespace fleetpulse::notices {

struct Notice;

/// Which notices a reader or receiver wants. An empty list allows all.
struct Filter {
  std::vector<Kind> kinds;
  std::vector<std::string> clusters;
  std::vector<std::string> teams;  ///< Each includes the teams below it.
  std::vector<std::string> users;
  double min_gpus = 0;  ///< Applies only to notices about jobs.

  /// A notice about several jobs matches the team and the user of any that it lists.
  bool matches(const Notice& notice) const;

  bool operator==(const Filter&) const = default;
};

}  // namespace fleetpulse::notices
