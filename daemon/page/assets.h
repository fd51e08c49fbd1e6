#pragma once

#include <span>
#include <string_view>

namespace fleetpulse::page {

struct Asset {
  std::string_view path;  ///< Below its folder.
  std::string_view text;
};

// embed.cmake writes the definitions of these two.

/// The page's files, from dashboards/page/.
std::span<const Asset> assets();

/// The JSON that openapi/ generates.
std::span<const Asset> api_documents();

/// Null if the page has no such file.
const Asset* find_asset(std::string_view path);

}  // namespace fleetpulse::page
