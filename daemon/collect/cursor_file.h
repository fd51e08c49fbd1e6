#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "connectors/collectors/settings.h"

namespace fleetpulse::collect {

/// The folder, within a data folder, that holds the collectors' cursors.
inline constexpr const char* kCursorFolder = "cursors";

/// One collector's saved cursor. A collector that is given another source or another destination
/// gets another file, and so reads its history again.
class CursorFile {
 public:
  /// `destination` is empty for the store in `data_dir`.
  CursorFile(const std::filesystem::path& data_dir, const collectors::Settings& settings,
             std::string_view destination);

  /// Empty if none was saved.
  std::string load() const;
  /// Replaces the file in one step. Throws std::system_error.
  void save(std::string_view cursor) const;

 private:
  std::filesystem::path path_;
};

}  // namespace fleetpulse::collect
