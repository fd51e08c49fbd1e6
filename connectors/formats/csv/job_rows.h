#pragma once

// Turns the rows of a job table into job events.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>

#include "connectors/formats/csv/cells.h"
#include "connectors/formats/native/field_reader.h"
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

class JobRowEmitter {
 public:
  explicit JobRowEmitter(CsvTable& table) : table_{table} {}

  /// Sends `job.ended`, or for an unfinished job `job.submitted` and `job.started`. `cells` has the
  /// row's times and state, `stated` its wait and run time, and `record` its other fields.
  std::optional<Rejection> emit(const CsvRow& row, const Record& cells, JobTimes stated,
                                Record& record, Origin origin);

 private:
  JobState read_state(FieldReader& fields) const;
  /// For a table without ids. The id depends on the row's cells and not on its position, so reading
  /// the table again, or one that overlaps it, adds no job.
  std::string generate_id(const CsvRow& row, Time time);

  CsvTable& table_;
  std::unordered_map<std::uint64_t, std::uint32_t> rows_alike_;  ///< Counts identical rows.
};

}  // namespace fleetpulse::formats
