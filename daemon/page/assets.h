#pragma once

#include <algorithm>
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
inline const Asset* find_asset(std::string_view path) {
  const std::span<const Asset> all = assets();
  const auto found = std::ranges::find(all, path, &Asset::path);
  return found == all.end() ? nullptr : &*found;
}

}  // namespace fleetpulse::page
