#pragma once

#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "base/time.h"

namespace fleetpulse::formats {

/// The host and date in the head of nvidia-bug-report.sh's output. Its kernel lines lack them.
struct BugReport {
  static constexpr std::string_view kFirstLine = "Start of NVIDIA bug report";

  bool has_begun = false;
  std::optional<Time> collected;
  std::string zone;  ///< The abbreviation that date(1) printed.
  std::string host;
  std::set<std::size_t> dated_lines;  ///< Hashes of dated messages, which dmesg's section repeats.

  /// Call with each line that no format claims.
  void read(std::string_view line, std::string_view default_zone);
};

}  // namespace fleetpulse::formats
