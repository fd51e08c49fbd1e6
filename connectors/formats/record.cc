#include "connectors/formats/record.h"

#include "events/descriptors.h"

namespace fleetpulse::formats {
namespace {

constexpr bool descriptors_come_first() {
  std::size_t index = 0;
  bool in_order = true;
  for_each_descriptor(
      [&](std::string_view name, auto) { in_order = kNames<Field>[index++] == name && in_order; });
  return in_order && index == static_cast<std::size_t>(Field::kType);
}
static_assert(descriptors_come_first());
static_assert(name_of(Field::kLatency) == "latency_s" && kNames<Field>.back() == "latency_s");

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
