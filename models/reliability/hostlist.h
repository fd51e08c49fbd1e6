#pragma once

#include <span>
#include <string>

namespace fleetpulse::reliability {

/// Node names in Slurm's notation, ready for `scontrol`: `gpu[01-03,07],login`.
std::string to_hostlist(std::span<const std::string> names);

}  // namespace fleetpulse::reliability
