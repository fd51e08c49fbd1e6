#pragma once

#include <optional>
#include <string_view>

#include "base/time.h"

namespace fleetpulse::formats {

/// A line as its program wrote it, and what its envelopes and the source's settings say of it.
/// Unknown members are empty. The views last only for the call that receives the line.
struct LogLine {
  std::string_view text;  ///< Trimmed. It may hold line breaks, and bytes that are not UTF-8.
  std::string_view host;
  std::optional<Time> time;  ///< The result of `Output::settle_time`.
  std::string_view job;
  std::string_view pod;
};

}  // namespace fleetpulse::formats
