#pragma once

// Paging by position, for lists that are ranked afresh for each request.

#include <algorithm>
#include <cstddef>
#include <vector>

#include "base/http/parameter.h"

namespace fleetpulse::answers {

inline constexpr http::Integer kListOffset{"offset", "Leave out so many first", {0, 100'000}, 0};

inline std::size_t list_offset(const http::Parameters& parameters) {
  return static_cast<std::size_t>(*kListOffset(parameters));
}

template <class Item>
void drop_first(std::vector<Item>& items, std::size_t count) {
  items.erase(items.begin(),
              items.begin() + static_cast<std::ptrdiff_t>(std::min(count, items.size())));
}

}  // namespace fleetpulse::answers
