#include "connectors/formats/kernel/pci_address.h"

#include <fmt/format.h>

#include <charconv>
#include <cstdint>
#include <optional>

#include "connectors/formats/scan.h"

namespace fleetpulse::formats {
namespace {

std::optional<std::uint32_t> take_hex(std::string_view& rest) {
  std::uint32_t number = 0;
  const auto [end, error] = std::from_chars(rest.begin(), rest.end(), number, 16);
  if (error != std::errc{}) {
    return std::nullopt;
  }
  rest = {end, rest.end()};
  return number;
}

std::optional<std::uint32_t> take_next_part(std::string_view& rest) {
  std::string_view after = rest;
  const auto part = take_prefix(after, ":") ? take_hex(after) : std::nullopt;
  rest = part ? after : rest;
  return part;
}

}  // namespace

std::string take_pci_address(std::string_view& rest) {
  std::string_view after = rest;
  take_prefix(after, "PCI:");
  const auto first = take_hex(after);
  const auto second = take_next_part(after);
  const auto third = take_next_part(after);
  if (!first || !second) {
    return {};
  }
  if (has_shape(after, ".9")) {
    after.remove_prefix(2);  // The function, which Xid lines leave out.
  }
  rest = after;
  return third ? fmt::format("{:04x}:{:02x}:{:02x}", *first, *second, *third)
               : fmt::format("0000:{:02x}:{:02x}", *first, *second);
}

}  // namespace fleetpulse::formats
