#pragma once

#include <filesystem>

namespace fleetpulse::state {

/// Rises with any change to keys or records that an earlier release could misread.
inline constexpr int kFormatVersion = 1;

/// Whether `data_dir` holds a store. The version is in a plain file beside the database, so that a
/// store of another format is refused (StoreError) without being opened.
bool has_store(const std::filesystem::path& data_dir);

/// Creates `data_dir` if need be, and marks it as a store of this format.
void write_format_version(const std::filesystem::path& data_dir);

}  // namespace fleetpulse::state
