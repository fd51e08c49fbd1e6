#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "events/rejection.h"

namespace fleetpulse::formats {

struct Hostlist {
  std::vector<std::string> names;  ///< Sorted and distinct. Empty on failure.
  /// Why the text could not be expanded: only `reason` and `cause` are set.
  std::optional<Rejection> failure;
};

/// Expands Slurm's notation: `gpu[01-03,7],login` names five nodes. A list of more than
/// `kMaxNodes` names is refused before it is expanded.
Hostlist expand_hostlist(std::string_view text);

/// The same, but with the names as the list has them: neither sorted nor distinct.
Hostlist expand_hostlist_in_order(std::string_view text);

/// Puts names in the order that `Descriptors::nodes` keeps.
void sort_distinct(std::vector<std::string>& names);

}  // namespace fleetpulse::formats
