// The finish and start records of Slurm's jobcomp/kafka plugin.

#include "connectors/formats/format.h"
#include "connectors/formats/slurm/job.h"
#include "events/aliases.h"

namespace fleetpulse::formats {
namespace {

bool is_jobcomp(JsonValue record) {
  return record.has("jobid") && record.first_of({"@start", "@end", "@submit"});
}

/// Reads one record. After a complaint it carries on, and only the first is reported.
class RecordReader {
 public:
  explicit RecordReader(JsonValue record) : record_{record} {}

  void report(Output& output) {
    const SlurmJob job = read_job();
    const std::optional<Time> end = time("@end");
    const std::string_view word = record_["state"].text();
    const std::optional<SlurmState> state = parse_job_state(word);
    const bool is_start = !end && (word.empty() || word == "RUNNING");
    if (is_start) {
      require(job.start.has_value(), "@start", "a time");
    } else {
      require(end.has_value(), "@end", "a time");
      require(state.has_value(), "state", "a state of a Slurm job");
    }

    if (failure_) {
      output.reject(std::move(*failure_));
      return;
    }
    if (job.start && job.start != end && job.allocated.has_any()) {
      report_array_alias(job, output);
    }
    if (is_start) {
      report_running(job, output);
    } else if (end && state && state->phase != SlurmState::Phase::kChanging) {
      report_finished(job, *end, *state, output);
    } else {
      output.skip(SkipReason::kRepeated);
    }
  }

 private:
  /// sacct's JobID calls an array task `7400_3`, and only this record has that beside its number.
  void report_array_alias(const SlurmJob& job, Output& output) const {
    const JsonValue array = record_["array_job_id"];
    if (const JsonValue task = record_["array_task_id"]; array.integer() > 0 && task) {
      output.emit(Draft{"job.ended", job.start}
                      .text(Field::kCluster, job.cluster)
                      .text(Field::kJob, array.scalar() + '_' + task.scalar())
                      .text(Field::kState, name_of(EndState::kCancelled))
                      .text(Field::kReason, std::string{kRecordedAsJob} + job.id));
    }
  }

  SlurmJob read_job() {
    require(record_["jobid"].integer() > 0, "jobid", "a job's number");
    const std::optional<Time> eligible = time("@eligible");
    return {.id = record_["jobid"].scalar(),
            .cluster = record_["cluster"].text(),
            .name = record_["job_name"].text(),
            .user = record_["username"].text(),
            .account = record_["account"].text(),
            .qos = record_["qos"].text(),
            .partition = record_["partition"].text(),
            .nodes = unless_blank(record_["nodes"].text()),
            .allocated = gpus("tres_alloc"),
            .requested = gpus("tres_req"),
            .time_limit_s = record_["time_limit"].number(),
            .waiting_since = eligible ? eligible : time("@submit"),
            .start = time("@start"),
            .exit_code = record_["exit_code"].text(),
            .failed_node = unless_blank(record_["failed_node"].text())};
  }

  /// The plugin writes UTC without saying so, whatever the source's zone.
  std::optional<Time> time(std::string_view key) {
    const std::optional<Time> value = record_[key].time("UTC");
    require(value || unless_blank(record_[key].scalar()).empty(), key, "a time");
    return value;
  }

  Gpus gpus(std::string_view key) {
    const std::optional<Gpus> value = parse_tres(record_[key].text());
    require(value.has_value(), key, "a list such as cpu=96,gres/gpu=8");
    return value.value_or(Gpus{});
  }

  void require(bool is_met, std::string_view key, std::string_view expected) {
    if (!is_met && !failure_) {
      failure_ = unexpected_value(key, record_[key].scalar(), expected);
    }
  }

  JsonValue record_;
  std::optional<Rejection> failure_;
};

void read_jobcomp(JsonValue record, Output& output) {
  RecordReader{record}.report(output);
}

}  // namespace

const FormatEntry kJobcompFormat{
    .format = Format::kJobcomp, .claims_object = is_jobcomp, .read_object = read_jobcomp};

}  // namespace fleetpulse::formats
