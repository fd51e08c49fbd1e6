#include "connectors/formats/setting_reader.h"

#include <absl/strings/match.h>
#include <absl/strings/str_split.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "base/nearest_name.h"
#include "base/text.h"
#include "events/limits.h"

namespace fleetpulse::formats {
namespace {

std::string checked(std::string_view key, std::string_view value) {
  value = trim(value);
  if (value.empty() || value.size() > kMaxNameBytes || !is_utf8(value) ||
      value.find('\0') != std::string_view::npos) {
    throw SettingError(key, "must be 1 to " + std::to_string(kMaxNameBytes) +
                                " bytes of UTF-8; leave it out to keep the default");
  }
  return std::string{value};
}

}  // namespace

std::optional<std::string> SettingReader::text(std::string_view key) {
  known_keys_.emplace_back(key);
  std::optional<std::string> last;
  for (const auto& [name, value] : settings_) {
    if (name == key) {
      last = checked(key, value);
    }
  }
  return last;
}

std::vector<std::string> SettingReader::texts(std::string_view key) {
  known_keys_.emplace_back(key);
  std::vector<std::string> values;
  for (const auto& [name, value] : settings_) {
    if (name != key) {
      continue;
    }
    for (const absl::string_view part : absl::StrSplit(value, ',')) {
      values.push_back(checked(key, {part.data(), part.size()}));
    }
  }
  return values;
}

SettingList SettingReader::table(std::string_view table) {
  const std::string prefix = std::string{table} + '.';
  known_keys_.push_back(prefix + "NAME");
  SettingList entries;
  for (const auto& [key, value] : settings_) {
    if (key.starts_with(prefix)) {
      known_keys_.push_back(key);
      entries.emplace_back(key.substr(prefix.size()), checked(key, value));
    }
  }
  return entries;
}

std::optional<std::size_t> SettingReader::choice(std::string_view key,
                                                 std::span<const std::string_view> choices) {
  const auto value = text(key);
  if (!value) {
    return std::nullopt;
  }
  const auto found = std::ranges::find_if(choices, [&](std::string_view each) {
    return absl::EqualsIgnoreCase(*value, std::string{each});
  });
  if (found == choices.end()) {
    throw SettingError(key, "cannot be " + quote(*value) + "; " + suggest(*value, choices));
  }
  return found - choices.begin();
}

void SettingReader::reject_unknown_keys() const {
  std::vector<std::string_view> known{known_keys_.begin(), known_keys_.end()};
  std::ranges::sort(known);
  for (const auto& [key, value] : settings_) {
    if (!std::ranges::binary_search(known, key)) {
      throw SettingError(key, "is not a known key; " + suggest(key, known));
    }
  }
}

std::string suggest(std::string_view given, std::span<const std::string_view> known) {
  if (const auto nearest = nearest_name(given, known)) {
    return "did you mean " + quote(*nearest) + "?";
  }
  return known.empty() ? "" : fmt::format("the choices are {}", fmt::join(known, ", "));
}

}  // namespace fleetpulse::formats
