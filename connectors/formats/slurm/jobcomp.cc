// The finish and start records of Slurm's jobcomp/kafka plugin.

#include "connectors/formats/format.h"
#include "connectors/formats/slurm/job.h"
#include "events/aliases.h"

namespace fleetpulse::formats {
namespace {

bool is_jobcomp(JsonValue record) {
  return record.has("jobid") && record.first_of({"@start", "@end", "@submit"});
}

/// sacct's JobID calls an array task `7400_3`. Only jobcomp gives that name beside the task's plain
/// number, so this sends an event that marks the first as an alias of the second.
void report_array_alias(JsonValue record, const SlurmJob& job, Output& output) {
  const JsonValue array = record["array_job_id"];
  if (const JsonValue task = record["array_task_id"]; array.integer() > 0 && task) {
    output.emit(Draft{"job.ended", job.start}
                    .text(Field::kCluster, job.cluster)
                    .text(Field::kJob, array.scalar() + '_' + task.scalar())
                    .text(Field::kState, name_of(EndState::kCancelled))
                    .text(Field::kReason, std::string{kRecordedAsJob} + job.id));
  }
}

/// The plugin writes UTC without saying so, whatever the source's zone.
std::optional<Time> utc_time(JsonValue record, std::string_view key, SlurmChecks& checks) {
  const std::optional<Time> time = record[key].time("UTC");
  const std::string unread = time ? "" : record[key].scalar();
  checks.require(unless_blank(unread).empty(), key, unread, "a time");
  return time;
}

SlurmJob jobcomp_job(JsonValue record, SlurmChecks& checks) {
  const std::string id = record["jobid"].scalar();
  checks.require(record["jobid"].integer() > 0, "jobid", id, "a job's number");
  const std::optional<Time> eligible = utc_time(record, "@eligible", checks);
  return {.id = id,
          .cluster = record["cluster"].text(),
          .name = record["job_name"].text(),
          .user = record["username"].text(),
          .account = record["account"].text(),
          .qos = record["qos"].text(),
          .partition = record["partition"].text(),
          .nodes = unless_blank(record["nodes"].text()),
          .allocated = checks.tres("tres_alloc", record["tres_alloc"].text()),
          .requested = checks.tres("tres_req", record["tres_req"].text()),
          .time_limit_s = record["time_limit"].number(),
          .waiting_since = eligible ? eligible : utc_time(record, "@submit", checks),
          .start = utc_time(record, "@start", checks),
          .exit_code = record["exit_code"].text(),
          .failed_node = unless_blank(record["failed_node"].text())};
}

void read_jobcomp(JsonValue record, Output& output) {
  SlurmChecks checks;
  const SlurmJob job = jobcomp_job(record, checks);
  const std::optional<Time> end = utc_time(record, "@end", checks);
  const std::string_view word = record["state"].text();
  const std::optional<SlurmState> state = parse_job_state(word);
  const bool is_start = !end && (word.empty() || word == "RUNNING");
  const std::string_view time_key = is_start ? "@start" : "@end";
  checks.require((is_start ? job.start : end).has_value(), time_key, record[time_key].scalar(),
                 "a time");
  checks.require(is_start || state, "state", record["state"].scalar(), "a state of a Slurm job");
  if (checks.failure) {
    output.reject(std::move(*checks.failure));
    return;
  }
  if (job.start && job.start != end && job.allocated.has_any()) {
    report_array_alias(record, job, output);
  }
  if (is_start) {
    report_running(job, output);
  } else if (end && state && state->phase != SlurmState::Phase::kChanging) {
    report_finished(job, *end, *state, output);
  } else {
    output.skip(SkipReason::kRepeated);
  }
}

}  // namespace

const FormatEntry kJobcompFormat{
    .format = Format::kJobcomp, .claims_object = is_jobcomp, .read_object = read_jobcomp};

}  // namespace fleetpulse::formats
