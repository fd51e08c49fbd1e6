#pragma once

#include <string_view>

namespace fleetpulse {

/// Whether the reason for an attempt's end says that a GPU's memory ran out.
bool is_gpu_memory_error(std::string_view reason);

}  // namespace fleetpulse
