#pragma once

#include <cstdint>
#include <string>

#include "state/tables/table.h"

namespace fleetpulse::state {

/// Among the store's own records: the names that count towards its limits, by kind, cluster and
/// name. The values are empty.
inline constexpr Table<std::string, std::int64_t, Name, Name> kAdmittedNames{'L'};

}  // namespace fleetpulse::state
