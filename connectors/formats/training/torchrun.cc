// torchrun's report of the rank that failed first, and other launchers' lines that give a date.

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <string>

#include "connectors/formats/scan.h"
#include "connectors/formats/training/trainer_line.h"
#include "connectors/formats/training/values.h"

namespace fleetpulse::formats {
namespace {

/// What one node's torchrun has printed under "Root Cause (first observed failure)".
struct RootCause {
  std::optional<Time> time;
  std::string host;
  std::optional<double> rank;
};

/// By `writer_of`, since the reports of several nodes interleave.
using RootCauses = std::map<std::string, RootCause>;

/// The envelope's pod or host, plus the label that `srun --label` or pdsh puts before the line.
std::string writer_of(const TrainerLine& line) {
  std::string_view text = trim(line.text);
  const std::string_view label = take_word(text);
  return fmt::format("{} {}", line.pod.empty() ? line.host : line.pod,
                     label.ends_with(':') ? label : "");
}

void read_root_cause(const TrainerLine& line) {
  constexpr std::size_t kMaxWriters = 4096;
  if (auto& causes = line.kept<RootCauses>(); causes.size() < kMaxWriters) {
    causes[writer_of(line)] = {};
  }
}

/// Null for a line under "Failures", where torchrun lists the other ranks in the same layout.
RootCause* root_cause_of(const TrainerLine& line) {
  auto& causes = line.kept<RootCauses>();
  const auto found = causes.find(writer_of(line));
  return found == causes.end() ? nullptr : &found->second;
}

void read_failure_time(const TrainerLine& line) {
  if (RootCause* cause = root_cause_of(line)) {
    cause->time = time_in(line.rest, line.output.options().time_zone);
  }
}

/// In a pod, torchrun knows only the pod's name.
void read_failure_host(const TrainerLine& line) {
  if (RootCause* cause = root_cause_of(line)) {
    std::string_view rest = line.rest;
    const std::string_view host = take_word(rest);
    cause->host = !line.pod.empty() || host.starts_with("localhost") ? line.host : host;
  }
}

void read_failure_rank(const TrainerLine& line) {
  if (RootCause* cause = root_cause_of(line)) {
    cause->rank = number_after(line.rest, "");
  }
}

/// A negative exit code is a signal. A rank that got SIGTERM was stopped, and did not fail.
/// A rank that aborted after a timeout was waiting for another rank, so it is not blamed.
void emit_failure(const TrainerLine& line, const RootCause& cause) {
  constexpr std::int64_t kSigabrt = 6;
  constexpr std::int64_t kSigterm = 15;
  TrainerMemory& memory = line.memory;
  std::string_view rest = trim(line.rest);
  const bool is_signal = take_prefix(rest, "-");
  const auto code = take_count(rest);
  // The report gives whole seconds, so it can seem to come before the last step.
  const auto time = std::max(cause.time ? cause.time : line.time, memory.step_time);
  memory.clock = std::max(memory.clock, time);
  if (!code || !time || line.job.empty() || (is_signal && code == kSigterm)) {
    return;
  }
  const bool was_waiting = is_signal && code == kSigabrt && memory.error == JobError::kNcclTimeout;
  line.emit_error(JobError::kOther, fmt::format("{} {}", is_signal ? "signal" : "exit code", *code),
                  time, was_waiting ? std::nullopt : cause.rank, was_waiting ? "" : cause.host);
}

void read_exit_code(const TrainerLine& line) {
  if (const auto cause = line.kept<RootCauses>().extract(writer_of(line))) {
    emit_failure(line, cause.mapped());
  }
}

/// Where each line is a Kafka message, the report cannot be assembled. This one line replaces it.
void read_failed_worker(const TrainerLine& line) {
  if (line.output.options().record && !line.pod.empty()) {
    emit_failure(line, {.host = std::string{line.host}});
  }
}

}  // namespace

LinePatterns torchrun_lines() {
  return {
      {"Root Cause (first observed failure)", "", read_root_cause},
      {"time      :", "", read_failure_time},
      {"host      :", "", read_failure_host},
      {"rank      :", "", read_failure_rank},
      {"exitcode  :", "", read_exit_code},
      {"failed (exitcode:", "local_rank:", read_failed_worker},
      {"*** JOB ", " AT "},
      {"*** STEP ", " AT "},
      {" NCCL INFO ", ""},
      {"Traceback (most recent call last)", ""},
  };
}

}  // namespace fleetpulse::formats
