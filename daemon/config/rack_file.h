#pragma once

#include <filesystem>
#include <vector>

#include "models/site.h"

namespace fleetpulse::config {

/// Less than any accelerator draws. A lower figure must have been written in kilowatts or
/// megawatts.
inline constexpr double kLeastWattsPerGpu = 10;

/// Reads a cluster's racks from CSV as spreadsheets save it. Where there are any `boards`, each
/// rack must be on one of them. Throws ConfigError, with the first few mistakes and their lines.
std::vector<Rack> read_rack_file(const std::filesystem::path& file, const BoardSpecs& boards,
                                 bool full_node_names);

}  // namespace fleetpulse::config
