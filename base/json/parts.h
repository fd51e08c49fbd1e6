#pragma once

#include <cstddef>
#include <functional>
#include <string>

#include "base/json/sink.h"

namespace fleetpulse::json {

/// Takes the next part of a long document. It may block, and may throw to stop the writing.
using PartSender = std::function<void(std::string)>;

inline constexpr std::size_t kPartBytes = 4 << 20;

/// The one value that `write` gives its sink, and a newline. Whenever the text has reached
/// kPartBytes it goes to `send_part`, if that is set. The result is the rest, which is never empty.
std::string line_in_parts(const std::function<void(Sink&)>& write, const PartSender& send_part);

}  // namespace fleetpulse::json
