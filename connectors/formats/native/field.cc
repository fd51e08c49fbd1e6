#include "connectors/formats/native/field.h"

namespace fleetpulse::formats {
namespace {

constexpr std::size_t kSlots = 512;

constexpr std::size_t first_slot(std::string_view name) {
  const auto byte = [&](std::size_t index) -> std::size_t {
    return static_cast<unsigned char>(name[index]);
  };
  return (byte(0) * 31 + byte(name.size() / 2) * 7 + byte(name.size() - 1) * 131 + name.size()) %
         kSlots;
}

/// An open-addressed hash table, sparse enough that most look-ups compare one name at most.
constexpr auto kFieldsBySlot = [] {
  std::array<std::optional<Field>, kSlots> slots{};
  for (const Field field : all_values<Field>()) {
    std::size_t slot = first_slot(name_of(field));
    while (slots[slot]) {
      slot = (slot + 1) % kSlots;
    }
    slots[slot] = field;
  }
  return slots;
}();

}  // namespace

std::optional<Field> field_named(std::string_view name) {
  if (name.empty()) {
    return std::nullopt;
  }
  std::size_t slot = first_slot(name);
  while (kFieldsBySlot[slot] && name_of(*kFieldsBySlot[slot]) != name) {
    slot = (slot + 1) % kSlots;
  }
  return kFieldsBySlot[slot];
}

}  // namespace fleetpulse::formats
