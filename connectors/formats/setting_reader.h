#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "connectors/formats/settings.h"

namespace fleetpulse::formats {

/// Reads a SettingList. Asking for a key makes it known, and a key that nobody asked for is an
/// error, so the code that reads settings is also their schema. Mistakes throw SettingError.
class SettingReader {
 public:
  /// `settings` must outlive the reader.
  explicit SettingReader(const SettingList& settings) : settings_{settings} {}

  /// Trimmed, and never empty.
  std::optional<std::string> text(std::string_view key);
  /// Every value of `key`, each split at its commas.
  std::vector<std::string> texts(std::string_view key);
  /// The values of the keys `table.NAME`, by NAME.
  SettingList table(std::string_view table);

  /// The position of the value among `choices`, in any letter case.
  std::optional<std::size_t> choice(std::string_view key,
                                    std::span<const std::string_view> choices);
  template <class Enum>
  std::optional<Enum> choice(std::string_view key) {
    const auto index = choice(key, kNames<Enum>);
    return index ? std::optional{static_cast<Enum>(*index)} : std::nullopt;
  }

  void reject_unknown_keys() const;

 private:
  const SettingList& settings_;
  std::vector<std::string> known_keys_;
};

/// Advice for an unknown name: the nearest of `known`, or else a list of them all.
std::string suggest(std::string_view given, std::span<const std::string_view> known);

}  // namespace fleetpulse::formats
