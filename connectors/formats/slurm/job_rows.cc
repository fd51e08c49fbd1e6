// Rows of sacct and squeue.

#include <fmt/format.h>

#include <algorithm>

#include "base/numbers.h"
#include "base/text.h"
#include "connectors/formats/format.h"
#include "connectors/formats/scan.h"
#include "connectors/formats/slurm/job.h"
#include "connectors/formats/slurm/local_times.h"
#include "connectors/formats/slurm/rows.h"

namespace fleetpulse::formats {
namespace {

using enum SlurmColumn;
using Phase = SlurmState::Phase;

constexpr Duration kMaxClockError = 25 * kMinute;

/// Whether squeue's reason says that the job would not start even on an idle cluster.
bool is_held_back(std::string_view reason) {
  return mentions_any(lower_case(reason),
                      {"held", "hold", "dependency", "begintime", "arraytasklimit"});
}

/// Reads one row.
class JobRowReader {
 public:
  JobRowReader(const SlurmRow& row, Format command, SlurmPoll& poll, Output& output)
      : row_{row}, is_squeue_{command == Format::kSqueue}, poll_{poll}, output_{output} {}

  void report() {
    const SlurmColumn id_column = row_[kJobIdRaw] ? kJobIdRaw : kJobId;
    if (is_step(cell(id_column))) {
      output_.skip(SkipReason::kJobStep);
      return;
    }
    read_job(id_column);
    const std::optional<SlurmState> state = parse_job_state(cell(kState));
    require(state.has_value(), kState, "a state of a Slurm job");
    start_ = time(kStart);
    end_ = is_squeue_ ? std::nullopt : time(kEnd);  // squeue's is a forecast.
    const bool is_over = state && state->phase == Phase::kFinished && !is_squeue_;
    require(end_ || !is_over, kEnd, "a time, though the job is over");
    require(start_ || !state || state->phase != Phase::kRunning, kStart, "a time");

    if (checks_.failure || !state) {
      output_.reject(checks_.failure.value_or(Rejection{}));
      return;
    }
    if (end_ && (is_over || (state->phase == Phase::kPending && start_))) {
      finish(*end_, *state);
    } else if (state->phase == Phase::kPending) {
      wait();
    } else if (start_ && state->phase == Phase::kRunning) {
      run(*start_);
    } else {
      output_.skip(SkipReason::kRepeated);  // sacct and jobcomp report the job's end.
    }
    list(state->phase);
  }

 private:
  void list(Phase phase) {
    std::optional<ListedState> state;
    if (phase == Phase::kRunning) {
      state = ListedState::kRunning;
    } else if (is_squeue_ && is_held_back(cell(kReason))) {
      state = ListedState::kHeld;
    } else if (is_squeue_ && phase == Phase::kPending) {  // sacct's PENDING may well be held.
      state = ListedState::kWaiting;
      job_.expected_start = start_ ? std::optional{start_->first} : std::nullopt;
    }
    poll_.add(job_, state);

    PollClock& clock = poll_.clock();
    for (const std::optional<LocalTime>& past : {time(kSubmit), end_}) {
      clock.note_past(past ? std::optional{past->first} : std::nullopt);
    }
    clock.note_past(state == ListedState::kWaiting ? job_.waiting_since : job_.start);
    if (phase == Phase::kRunning && job_.start && elapsed()) {
      clock.note_present(*job_.start + *elapsed());
    }
  }

  static bool is_step(std::string_view id) {
    // `7.31E+03` is what a spreadsheet makes of a job's number.
    return mentions(id, ".") && is_digit(id[0]) && !mentions(id, "E+");
  }

  void read_job(SlurmColumn id_column) {
    const std::optional<LocalTime> waiting_since = time(row_[kEligible] ? kEligible : kSubmit);
    job_ = {
        .id = read_id(id_column),
        .cluster = unless_blank(cell(kCluster)),
        .name = cell(kJobName),
        .user = cell(kUser),
        .account = unless_blank(cell(kAccount)),
        .qos = unless_blank(cell(kQos)),
        .partition = cell(kPartition),
        .allocated = checks_.tres(name_of(kAllocTres), cell(kAllocTres)),
        .requested = checks_.tres(name_of(kReqTres), cell(kReqTres)),
        // A bare number is minutes in both columns. Words, such as UNLIMITED, are no limit.
        .time_limit_s = parse_slurm_duration(cell(row_[kTimelimit] ? kTimelimit : kTimelimitRaw)),
        .waiting_since = waiting_since ? std::optional{waiting_since->first} : std::nullopt,
        .exit_code = cell(kExitCode),
        .failed_node = unless_blank(cell(kFailedNode)),
        .wait_reason = is_squeue_ ? unless_blank(cell(kReason)) : "",
        .gpu_indices = cell(kGpuIndices)};
    if (row_[kNodeList]) {
      job_.nodes = unless_blank(cell(kNodeList));
    }
  }

  std::string read_id(SlurmColumn column) {
    const std::string_view id = cell(column);
    const std::size_t mark = std::min(id.find_first_of("_+"), id.size());
    const auto number = parse_plain<std::uint32_t>(id.substr(0, mark));
    require(number.has_value(), column, "a job's id");
    const std::string_view suffix = id.substr(std::min(mark + 1, id.size()));
    if (!number || suffix.empty() || suffix.starts_with('[')) {
      return std::to_string(number.value_or(0));  // Pending array tasks share the array's id.
    }
    const auto index = parse_plain<std::uint32_t>(suffix);
    require(index.has_value(), column, "a job's id");
    if (id[mark] == '+') {  // A het job's components are numbered on from their leader.
      return std::to_string(std::uint64_t{*number} + index.value_or(0));
    }
    output_.warn(WarningKind::kAssumption,
                 "array tasks such as " + quote(id) +
                     " have other ids in logs and in the poll; to combine those with this table, "
                     "give sacct the column JobIDRaw, or squeue --Format JobID");
    return std::string{id};
  }

  void wait() {
    // sacct's Reason held the job at some time, but may not hold it now.
    const bool is_known = row_[kEligible] || (is_squeue_ && row_[kReason]);
    if (!is_known || !job_.waiting_since || job_.waiting_since > output_.arrival() ||
        (is_squeue_ && is_held_back(cell(kReason)))) {
      output_.skip(SkipReason::kNeverRan);
    } else {
      report_waiting(job_, output_);
    }
  }

  void run(LocalTime start) {
    if (start.is_repeated()) {
      // Guessing wrongly between the two times would later look like an attempt with no end.
      warn_of_repeated_hour("a running job is left out until it ends");
      output_.skip(SkipReason::kRepeated);
      return;
    }
    job_.start = start.first;
    check_zone(start.first);
    report_running(job_, output_);
  }

  void finish(LocalTime end, const SlurmState& state) {
    auto [range, is_guess] = settle_span(start_.value_or(end), end, elapsed());
    if (start_ && crosses_clock_change(range)) {
      range.to = range.from + elapsed().value_or(Duration{});
      output_.warn(WarningKind::kAssumption,
                   fmt::format("the clocks changed while job {} ran, but not in the time zone that "
                               "it is read in, so its Elapsed is "
                               "trusted; set the source's time zone, or {}",
                               job_.id, kUnixTimeAdvice));
    }
    if (start_ && is_guess) {
      warn_of_repeated_hour("the first is taken");
    }
    job_.start = start_ ? std::optional{range.from} : std::nullopt;
    check_zone(range.to);
    report_finished(job_, range.to, state, output_);
  }

  /// Only a clock change makes End minus Start differ from Elapsed by exactly an hour.
  bool crosses_clock_change(TimeRange range) const {
    const Duration length = range.to - range.from;
    const bool is_local = mentions(cell(kStart), ":");
    const bool was_suspended = parse_slurm_duration(cell(kSuspended)) > 0;
    return is_local && !was_suspended &&
           std::chrono::abs(length - elapsed().value_or(length)) == kHour;
  }

  std::optional<Duration> elapsed() const {
    if (const auto raw = parse_plain<std::uint32_t>(cell(kElapsedRaw))) {
      return std::chrono::seconds{*raw};
    }
    const auto seconds = parse_slurm_duration(cell(kElapsed));
    return seconds ? std::optional{from_seconds(*seconds)} : std::nullopt;
  }

  void warn_of_repeated_hour(std::string_view consequence) {
    output_.warn(WarningKind::kAssumption,
                 fmt::format("job {} has a time that came twice as the clocks went back, so {}; {}",
                             job_.id, consequence, kUnixTimeAdvice));
  }

  void check_zone(Time past) {
    if (past > output_.arrival() + kMaxClockError) {
      output_.warn(
          WarningKind::kClockSkew,
          fmt::format(
              "job {} is dated {}, which is still to come; set the source's time zone, or {}",
              job_.id, format_time(past), kUnixTimeAdvice));
    }
  }

  std::string_view cell(SlurmColumn column) const { return row_[column].value_or(""); }

  std::optional<LocalTime> time(SlurmColumn column) {
    return checks_.time(name_of(column), cell(column), output_.options().time_zone);
  }

  void require(bool is_met, SlurmColumn column, std::string_view expected) {
    checks_.require(is_met, name_of(column), cell(column), expected);
  }

  const SlurmRow& row_;
  const bool is_squeue_;
  SlurmPoll& poll_;
  Output& output_;
  SlurmJob job_;
  std::optional<LocalTime> start_;
  std::optional<LocalTime> end_;
  SlurmChecks checks_;
};

}  // namespace

void read_job_row(const SlurmRow& row, Format command, SlurmPoll& poll, Output& output) {
  JobRowReader{row, command, poll, output}.report();
}

}  // namespace fleetpulse::formats
