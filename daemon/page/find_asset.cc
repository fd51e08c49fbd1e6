#include <algorithm>

#include "daemon/page/assets.h"

namespace fleetpulse::page {

const Asset* find_asset(std::string_view path) {
  const std::span<const Asset> all = assets();
  const auto found = std::ranges::find(all, path, &Asset::path);
  return found == all.end() ? nullptr : &*found;
}

}  // namespace fleetpulse::page
