#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "connectors/formats/listing.h"
#include "connectors/formats/slurm/job.h"

namespace fleetpulse::formats {

/// Lists the jobs that Slurm's tables show. Tables in a row, until a command comes again, are one
/// poll, and share its date.
class SlurmPoll {
 public:
  explicit SlurmPoll(Output& output) : output_{output} {}

  /// `may_be_whole` if it has a header, and the columns that show `squeue -u` and `-p`.
  void begin_table(Format command, std::string_view cluster, bool may_be_whole);
  /// A line that holds only a time, which dates the table below it.
  void date(Time time);

  /// Call these two after `begin_table`. A row without a state is over, or between states.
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
  std::optional<Time> next_date_;  // Awaits its table.
  std::optional<Time> last_date_;
};

}  // namespace fleetpulse::formats
