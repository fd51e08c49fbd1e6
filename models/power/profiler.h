#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "models/power/profile.h"
#include "models/site.h"

namespace fleetpulse::power {

struct ProfileOptions {
  std::optional<Duration> step;  ///< Whole minutes. By default, one that gives up to 200 points.
  std::size_t transients = 10;   ///< How many of the cluster's to keep, and of its boards'.
  std::optional<std::string> board;  ///< Whose transients are kept, if not every board's.
};

/// The most points in a history. A step that would give more is lengthened.
inline constexpr std::size_t kMaxHistoryPoints = 2000;

/// One board's readings in a range, in time order and one an instant.
using ReadingSource = std::function<std::vector<PowerReading>(const std::string& board, TimeRange)>;

/// Aligns the meters of `power`'s boards on the minutes of `stretches`, which are in order and not
/// empty, and reads them one stretch at a time. Transients come without their jobs.
Profile profile(const Stranding& power, const ClusterSpec& cluster, const Rules& rules,
                std::span<const TimeRange> stretches, const ReadingSource& read,
                const ProfileOptions& options);

}  // namespace fleetpulse::power
