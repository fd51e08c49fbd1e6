#pragma once

#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "base/time.h"

namespace fleetpulse::formats {

/// What the head of nvidia-bug-report.sh's output says, which the kernel lines in it do not.
struct BugReport {
  static constexpr std::string_view kFirstLine = "Start of NVIDIA bug report";

  bool has_begun = false;
  std::optional<Time> collected;
  std::string zone;  ///< As `date` abbreviates it.
  std::string host;
  std::set<std::size_t> dated_lines;  ///< Hashes of their text, which the dmesg section repeats.

  /// Takes in any line that no format claims.
  void read(std::string_view line, std::string_view default_zone);
};

}  // namespace fleetpulse::formats
