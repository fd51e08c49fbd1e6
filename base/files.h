#pragma once

// Small files that are read and written whole. Both functions throw std::system_error.

#include <filesystem>
#include <string>
#include <string_view>

namespace fleetpulse {

std::string read_file(const std::filesystem::path& path);

/// Makes the folder if need be. After a crash the file has its old bytes or its new ones.
void replace_file(const std::filesystem::path& path, std::string_view bytes);

}  // namespace fleetpulse
