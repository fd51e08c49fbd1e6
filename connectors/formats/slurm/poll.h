#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "connectors/formats/scheduler/listing.h"
#include "connectors/formats/slurm/job.h"

namespace fleetpulse::formats {

/// Turns Slurm's tables into `jobs.listed` events. Consecutive tables form one poll, and share its
/// date, until a command is repeated.
class SlurmPoll {
 public:
  explicit SlurmPoll(Output& output) : output_{output} {}

  /// `may_be_whole`: the table has a header, and the columns that would reveal `squeue -u` or `-p`.
  void begin_table(Format command, std::string_view cluster, bool may_be_whole);
  /// Dates the next table, from a line that holds only a time.
  void date(Time time) { next_date_ = time; }

  /// `add` and `clock` need a `begin_table` first. No `state` means ended, or between states.
  void add(const SlurmJob& job, std::optional<ListedState> state);
  PollClock& clock() { return clock_.value(); }

  /// Sends the last poll.
  void finish(bool was_cut_short);

 private:
  struct Row {
    Listing::Place place;
    ListedJob job;
    Time deadline;
  };
  struct Table {
    Format command;
    std::string cluster;
    bool may_be_whole = false;
    std::int64_t rejections_before = 0;
    std::optional<Time> date;
    Listing listing{kSlurmScheduler};
    std::vector<Row> rows;

    void send(Listing::Extent if_whole, std::optional<Time> time, Output& output);
  };

  void end_table();
  void send();

  Output& output_;
  std::vector<Table> tables_;
  std::optional<PollClock> clock_;
  std::optional<Time> next_date_;  ///< For the next table.
  std::optional<Time> last_date_;
};

}  // namespace fleetpulse::formats
