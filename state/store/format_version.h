#pragma once

#include <filesystem>
#include <optional>

namespace fleetpulse::state {

/// Rises with any change to keys or records that an earlier release could misread.
inline constexpr int kFormatVersion = 2;

/// The format of the store in `data_dir`, if it holds one. The version is in a plain file beside
/// the database, so that a store of a newer format is refused (StoreError) without being opened.
std::optional<int> stored_format(const std::filesystem::path& data_dir);

inline bool has_store(const std::filesystem::path& data_dir) {
  return stored_format(data_dir).has_value();
}

/// Creates `data_dir` if need be, and marks it as a store of that format.
void write_format_version(const std::filesystem::path& data_dir, int format = kFormatVersion);

}  // namespace fleetpulse::state
