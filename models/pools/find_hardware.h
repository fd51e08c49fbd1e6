#pragma once

#include <algorithm>
#include <functional>
#include <string_view>

#include "models/accelerators.h"
#include "models/hardware.h"

namespace fleetpulse::pools {

/// Finds the item whose `name` is `hardware` in any letter case, or else means the same built-in
/// type. Nodes and jobs often spell one type differently.
template <class Items, class Name>
auto find_hardware(const Items& items, std::string_view hardware, Name name) {
  const auto found = std::ranges::find(items, fold_case(hardware), [&](const auto& item) {
    return fold_case(std::invoke(name, item));
  });
  const Accelerator* type = found == items.end() ? find_accelerator(hardware) : nullptr;
  return type == nullptr ? found : std::ranges::find(items, type, [&](const auto& item) {
    return find_accelerator(std::invoke(name, item));
  });
}

}  // namespace fleetpulse::pools
