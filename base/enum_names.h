#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <string_view>
#include <variant>

namespace fleetpulse {

/// The public names of an enum's values, in order. Specialised beside each enum.
template <class Enum>
inline constexpr std::monostate kNames;

template <class... Names>
constexpr std::array<std::string_view, sizeof...(Names)> names(Names... each) {
  return {each...};
}

template <class Enum>
inline constexpr std::size_t kCount = kNames<Enum>.size();

template <class Enum>
constexpr std::string_view name_of(Enum value) {
  return kNames<Enum>[static_cast<std::size_t>(value)];
}

/// The value with exactly this name.
template <class Enum>
constexpr std::optional<Enum> from_name(std::string_view name) {
  for (std::size_t index = 0; index < kCount<Enum>; ++index) {
    if (kNames<Enum>[index] == name) {
      return static_cast<Enum>(index);
    }
  }
  return std::nullopt;
}

template <class Enum>
constexpr std::array<Enum, kCount<Enum>> all_values() {
  std::array<Enum, kCount<Enum>> values{};
  for (std::size_t index = 0; index < values.size(); ++index) {
    values[index] = static_cast<Enum>(index);
  }
  return values;
}

/// One `Value` for each value of `Enum`.
template <class Enum, class Value>
struct EnumMap {
  std::array<Value, kCount<Enum>> values{};

  constexpr Value& operator[](Enum key) { return values[static_cast<std::size_t>(key)]; }
  constexpr const Value& operator[](Enum key) const {
    return values[static_cast<std::size_t>(key)];
  }
  bool operator==(const EnumMap&) const = default;
};

}  // namespace fleetpulse
