#pragma once

// The phrases that notices' summaries share.

#include <string>
#include <string_view>

#include "models/notices/notice.h"

namespace fleetpulse::notices {

/// Trouble on at least this many GPUs is critical.
inline constexpr double kCriticalGpus = 256;

/// A name from the fleet, on one line and cut to a length that any receiver takes.
std::string shown(std::string_view name);

/// "Job 7312 of ana (512 GPUs in east)".
std::string job_phrase(const Notice& notice);

/// "a fault (pcie, Xid 79) on gx011". The notice has a cause.
std::string cause_phrase(const Notice& notice);

/// "14 min", "3.5 h" or "2.1 days".
std::string duration_phrase(Duration duration);

/// `text`, changed so that no chat or mail program finds a mention, link or markup in it. Marks are
/// replaced by look-alikes, or followed by a zero-width space.
std::string inert(std::string_view text);

}  // namespace fleetpulse::notices
