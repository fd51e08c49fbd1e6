#pragma once

#include <span>
#include <string_view>

namespace fleetpulse::page {

struct Asset {
  std::string_view path;  ///< Below dashboards/page/.
  std::string_view text;
};

/// The page's files. embed.cmake writes the definition.
std::span<const Asset> assets();

/// Null if there is no such file.
const Asset* find_asset(std::string_view path);

}  // namespace fleetpulse::page
