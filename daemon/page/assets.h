#pragma once

#include <span>
#include <string_view>

namespace fleetpulse::page {

struct Asset {
  std::string_view path;  ///< Below its folder.
  std::string_view text;
};

/// The page's files, from dashboards/page/. The build writes this function with embed.cmake.
std::span<const Asset> assets();

/// Null if the page has no such file.
const Asset* find_asset(std::string_view path);

}  // namespace fleetpulse::page
