#pragma once

// Power readings outnumber every other fact, so they have a denser encoding than records do: at
// most 11 bytes for a reading whose limit and GPUs are those of the one before. It loses nothing.

#include <string>
#include <string_view>
#include <vector>

#include "events/event.h"
#include "state/tables/records.h"

namespace fleetpulse::state {

template <>
std::string encode(const std::vector<PowerReading>& value);
template <>
std::vector<PowerReading> decode(std::string_view bytes);

}  // namespace fleetpulse::state
