#pragma once

#include <optional>
#include <span>
#include <string>

#include "models/throughput/history.h"
#include "models/throughput/schema.h"

namespace fleetpulse::throughput {

/// Why `setup` will not fit in memory, in words for people; nothing if it may. `runs` are its
/// workload's, oldest first.
std::optional<std::string> why_it_cannot_fit(const Setup& setup, const Schema& schema,
                                             std::span<const Run> runs);

}  // namespace fleetpulse::throughput
