#pragma once

// What has ended, in outline: enough to count, filter and rank millions of attempts, jobs and runs
// without reading their accounts. All of it is derived.

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "models/goodput/account.h"
#include "state/tables/job_timeline.h"
#include "state/tables/packed_lists.h"

namespace fleetpulse::state {

/// An attempt with GPUs that has ended, or a wait that ended without one.
struct AttemptOutline {
  Time end;
  Duration length{0};
  std::optional<Duration> waited;
  double gpus = 0;
  std::string kind;
  std::string priority;
  EndState state = EndState::kCompleted;
  std::int64_t index = 0;  ///< Among its job's attempts.
  bool is_only_wait = false;
  bool has_marks = false;
  bool is_resized = false;  ///< `gpus` does not hold throughout.

  Time start() const { return end - length; }
};

/// A job that neither runs nor waits, as a list of jobs shows it.
struct JobOutline {
  Time last_event;
  EndState state = EndState::kCompleted;
  double gpus = 0;
  std::string user;
};

/// By day of end, and team.
inline constexpr PackedTable<Time, Name> kAttemptOutlines{'\x98'};
/// By team, and day of last event.
inline constexpr PackedTable<Name, Descending<Time>> kJobOutlines{'\x9f'};
/// By run: a job for each wait that ended without an attempt. The records are empty.
inline constexpr PackedTable<Name> kWaitsByRun{'\x9a'};
/// By the GPU-milliseconds of its ended attempts, and run: a range that holds those attempts and
/// the run's ended waits.
inline constexpr Table<TimeRange, Descending<std::int64_t>, Name> kRunsBySize{'\x9b'};

/// A run's ended attempts and waits, summed.
struct RunOutline {
  goodput::GpuTime allocated = 0;
  std::int64_t members = 0;
  Time from = kDistantFuture;  ///< Taking a member back does not narrow these two.
  Time to = kDistantPast;
};

/// By run.
inline constexpr Table<RunOutline, Name> kRunOutlines{'\x9c'};

template <>
std::string encode(const RunOutline& value);
template <>
RunOutline decode(std::string_view bytes);

/// Changes to one cluster's outlines. Readers see them after `flush`.
class PendingOutlines {
 public:
  /// Either account may be null, or that of a wait.
  void replace(JobKey key, std::size_t index, const goodput::Account* before,
               const goodput::Account* after);

  /// Call it before the job's stored head is replaced or erased.
  void remove_head(const View& view, JobKey key);
  /// `head` must have an `end_state`.
  void add_head(JobKey key, const JobHead& head, const goodput::Accounts& accounts);

  void flush(Store& store, Name cluster);

 private:
  void count_in_run(JobKey key, const goodput::Account* account, int sign);

  PendingLists lists_;
  std::map<std::string, RunOutline> runs_;
};

/// Visits the outlines that overlap `range`, waits included. Earlier days of end come first.
void visit_attempt_outlines(
    const View& view, Name cluster, TimeRange range,
    const std::function<void(Name team, Name job, const AttemptOutline&)>& visit);

/// Visits the jobs of `team` and the teams below it, or of all. It may leave out those whose last
/// event is before a time for which `is_too_old` holds.
void visit_job_outlines(const View& view, Name cluster, const std::optional<std::string>& team,
                        const std::function<bool(Time)>& is_too_old,
                        const std::function<void(Name job, const JobOutline&)>& visit);

/// In order of name, the jobs that may have waited or run for `run` at or after `from`.
std::vector<std::string> jobs_of_run(const View& view, Name cluster, Name run, Time from);

}  // namespace fleetpulse::state
