#include "connectors/formats/csv/job_rows.h"

#include <fmt/format.h>
#include <zlib.h>

#include <algorithm>
#include <map>
#include <utility>

#include "base/text.h"
#include "connectors/formats/csv/headings.h"
#include "connectors/formats/slurm/values.h"
#include "connectors/formats/source_settings.h"

namespace fleetpulse::formats {
namespace {

std::map<std::string, JobState, std::less<>> states_by_word() {
  using enum EndState;
  const std::initializer_list<std::pair<JobState, std::string_view>> words{
      // `Terminated` is a success in Alibaba's traces, where a failure is `Failed`.
      {{kCompleted}, "pass passed success successful succeeded complete done finished terminated"},
      {{kCancelled}, "canceled killed stopped aborted deleted interrupted"},
      {{kFailed}, "fail failure error crashed exit"},
      {{kTimeout}, "timedout deadlineexceeded"},
      {{kOom}, "oomkilled outofmemory"},
      {{kPreempted}, "evicted"},
      {{}, "waiting queued submitted scheduled started active"}};
  std::map<std::string, JobState, std::less<>> states;
  for (auto [state, rest] : words) {
    while (!rest.empty()) {
      states.emplace(take_until(rest, ' '), state);
    }
  }
  for (const EndState end : all_values<EndState>()) {
    states.emplace(fold_heading(name_of(end)), JobState{end});
  }
  return states;
}

/// `times` with the start, the end and the submission worked out from each other. In a table that
/// `has_start_column`, a row without a start never ran.
JobTimes with_start_and_end(JobTimes times, bool has_start_column) {
  auto& [submitted, started, ended, wait, run] = times;
  if (!started && !has_start_column) {
    if (ended && run) {
      started = std::max(*ended - *run, std::min(submitted.value_or(kDistantPast), *ended));
    } else if (submitted && wait) {
      started = *submitted + *wait;
    } else if (run) {
      // The submission is dropped, so that the job's wait is unknown and not zero.
      started = std::exchange(submitted, std::nullopt);
    }
  }
  if (!ended && started && run) {
    ended = *started + *run;
  }
  if (!submitted && started && wait) {
    submitted = *started - *wait;
  }
  return times;
}

}  // namespace

std::optional<JobState> job_state_meant_by(std::string_view word) {
  static const auto states = states_by_word();
  if (const auto found = states.find(fold_heading(word)); found != states.end()) {
    return found->second;
  }
  const auto slurm = parse_job_state(word);
  if (!slurm) {
    return std::nullopt;
  }
  return slurm->phase == SlurmState::Phase::kFinished ? JobState{slurm->end} : JobState{};
}

std::optional<Rejection> JobRowEmitter::emit(const CsvRow& row, const Record& cells,
                                             JobTimes stated, Record& record, Origin origin) {
  const CsvHeader& header = table_.header;
  FieldReader fields{cells, table_.numbers, table_.output.options().time_zone, false};
  if (const auto field = cells.conflict()) {
    fields.fail(*field, "differs from an earlier value of that field");
  }
  stated.submitted = fields.time(Field::kSubmitted);
  stated.started = fields.time(Field::kStarted);
  stated.ended = fields.time(Field::kTime);
  const JobState state = read_state(fields);
  if (fields.failure()) {
    return std::move(fields.failure());
  }

  JobTimes times = with_start_and_end(stated, header.has(Field::kStarted));
  if (!state.end) {
    times.ended = stated.ended;  // A running job's duration so far does not give it an end.
  }
  const std::optional<Time> latest = std::max({times.submitted, times.started, times.ended});
  if (!header.has(Field::kJob) && latest) {
    record.set(Field::kJob, {Value::Kind::kText, table_.keep(generate_id(row, *latest))});
  }
  const auto send = [&](JobEventType type, std::optional<Time> time) {
    Record event = record;
    event.set(Field::kType, {Value::Kind::kText, name_of(type)});
    event.set(Field::kTime, table_.time_value(time));
    table_.output.emit(event, table_.numbers, origin);
  };
  const bool is_over = times.ended || !latest || (header.has(Field::kState) && state.end);
  if (is_over && latest && !times.started && !times.ended) {
    table_.output.skip(SkipReason::kNeverRan);
  } else if (is_over) {
    // A running job with an end time was cut short by the end of the trace.
    const EndState end = state.end.value_or(EndState::kCancelled);
    record.set(Field::kState, {Value::Kind::kText, name_of(end)});
    record.set(Field::kStarted, table_.time_value(times.started));
    record.set(Field::kSubmitted, table_.time_value(times.submitted));
    send(JobEventType::kEnded, times.ended);
  } else {
    if (times.submitted) {
      send(JobEventType::kSubmitted, times.submitted);
    }
    if (times.started) {
      send(JobEventType::kStarted, times.started);
    }
  }
  return std::nullopt;
}

JobState JobRowEmitter::read_state(FieldReader& fields) const {
  if (!table_.header.has(Field::kState)) {
    return {EndState::kCompleted};
  }
  const auto& meanings = source_of(table_.output.options()).csv.states;
  const std::string_view word = fields.required(Field::kState, fields.name(Field::kState));
  const auto meaning = meanings.find(fold_heading(word));
  const auto state = job_state_meant_by(meaning == meanings.end() ? word : meaning->second);
  if (!state) {
    fields.fail(Field::kState, "is not known; say what it means, as in --set state.WORD=failed");
  }
  return state.value_or(JobState{});
}

std::string JobRowEmitter::generate_id(const CsvRow& row, Time time) {
  uLong checksum = 0;
  for (std::size_t index = 0; index < row.used_cells(); ++index) {
    const std::string cell = std::string{row[index]} + '\n';
    checksum = crc32_z(checksum, reinterpret_cast<const Bytef*>(cell.data()), cell.size());
  }
  const auto seconds = time.time_since_epoch() / std::chrono::seconds{1};
  const std::uint32_t copy = ++rows_alike_[static_cast<std::uint64_t>(seconds) << 32 | checksum];
  return fmt::format("{}-{:08x}{}", seconds, checksum, copy > 1 ? fmt::format("-{}", copy) : "");
}

}  // namespace fleetpulse::formats
