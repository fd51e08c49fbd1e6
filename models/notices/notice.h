#pragma once

// A notice tells a person of trouble in the fleet. events/notices.h is about something else:
// warnings on input.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "models/notices/id.h"
#include "models/notices/kind.h"
#include "models/reliability/cause.h"

namespace fleetpulse::notices {

enum class NoticeSeverity : std::uint8_t { kInfo, kWarning, kCritical };
enum class NoticeState : std::uint8_t { kOpen, kResolved };

struct AffectedJob {
  std::string job;
  std::string user;
  std::string team;
};

/// Text that does not apply, or is not known, is empty.
struct Notice {
  static constexpr std::size_t kMaxJobs = 100;

  std::string id;
  Kind kind = Kind::kJobInterrupted;
  NoticeSeverity severity = NoticeSeverity::kWarning;
  NoticeState state = NoticeState::kOpen;
  Time time;  ///< When the trouble began.
  std::optional<Time> resolved_at;
  std::string cluster;
  // The next three are set only where all the notice's jobs share them.
  std::string job;
  std::string user;
  std::string team;
  std::string node;  ///< A Slurm hostlist, if there are several.
  std::string rack;
  std::string board;
  bool is_shared_failure = false;  ///< Of a rack, or of several nodes or jobs at once.
  std::optional<reliability::Cause> cause;
  std::optional<std::int64_t> xid;
  std::optional<double> gpus;
  std::optional<double> gpu_hours;
  std::optional<double> money;
  std::int64_t job_count = 0;
  std::vector<AffectedJob> jobs;  ///< The largest, up to kMaxJobs.
  std::string incident;
  std::string merged_into;
  std::string summary;

  bool is_open() const { return state == NoticeState::kOpen; }
};

/// Changes whenever receivers should hear of the notice again. Figures that merely grow, and the
/// summary that quotes them, are left out.
Fingerprint revision_of(const Notice& notice);

/// What one check sees at one moment. The log decides whether it is news.
struct Sighting {
  Notice notice;  ///< With the id that it gets if it is news.
  /// Two sightings that share a sign are of the same trouble, whatever their ids.
  std::vector<Fingerprint> signs;
  Time evidence;  ///< The time of the newest event that shows the trouble.
};

}  // namespace fleetpulse::notices

template <>
inline constexpr auto fleetpulse::kNames<fleetpulse::notices::NoticeSeverity> =
    names("info", "warning", "critical");
template <>
inline constexpr auto fleetpulse::kNames<fleetpulse::notices::NoticeState> =
    names("open", "resolved");
