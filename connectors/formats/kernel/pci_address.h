#pragma once

#include <string>
#include <string_view>

namespace fleetpulse::formats {

/// Removes a PCI address in any spelling (`PCI:0000:5d:00`, `00000000:5D:00.0`, `5d:00`) from the
/// start of `rest`, and returns it as `0000:5d:00`. If there is none, returns empty.
std::string take_pci_address(std::string_view& rest);

/// The address that `text` begins with, or empty.
inline std::string pci_address_of(std::string_view text) {
  return take_pci_address(text);
}

}  // namespace fleetpulse::formats
