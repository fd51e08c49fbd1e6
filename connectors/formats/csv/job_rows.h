#pragma once

// From what a row of a job table says to the fields of the job's event.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>

#include "base/time.h"
#include "connectors/formats/csv/rows.h"
#include "events/job_event.h"

namespace fleetpulse::formats {

struct JobState {
  /// Absent for a job that still waited or ran when the table was made.
  std::optional<EndState> end;
};

/// Reads a native state, one of Slurm's, or a word such as `Pass`, `Killed` or `Succeeded`.
std::optional<JobState> job_state_meant_by(std::string_view word);

struct JobTimes {
  std::optional<Time> submitted;
  std::optional<Time> started;
  std::optional<Time> ended;
  std::optional<Duration> wait;
  std::optional<Duration> run;
};

/// `times` with the start and the end worked out from the rest. `states_starts` says that the table
/// has a column of starts, so that a row without one never ran.
JobTimes with_start_and_end(JobTimes times, bool states_starts);

/// Names the jobs of a table that has no ids. An id depends on the row's cells and not on its
/// place, so reading a table again, or one that overlaps it, adds no job.
class JobNamer {
 public:
  std::string name(const CsvRow& row, Time time);

 private:
  std::unordered_map<std::uint64_t, std::uint32_t> rows_alike_;
};

}  // namespace fleetpulse::formats
