#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "connectors/formats/output.h"
#include "events/limits.h"

namespace fleetpulse::formats {

/// A checkpoint that has begun, and has not been sent yet.
struct Save {
  double step = 0;
  std::optional<Time> from;
  std::optional<Time> to;  ///< When training could go on.
  bool is_durable = false;
};

/// A trainer process that has not yet logged a step.
struct Launch {
  std::optional<double> step;  ///< The step that the process resumes from, if the log says.
};

/// What a job's earlier lines in the same input said, for the lines that leave it out.
struct TrainerMemory {
  std::optional<Time> clock;  ///< The latest time that a line gave or implied.
  std::optional<double> step;
  std::optional<Time> step_time;
  Duration blocked{0};  ///< By checkpoints and evaluations, since `step_time`.
  std::optional<Launch> launch;
  std::optional<Save> save;
  std::optional<double> batch_size;  ///< This and the next three are sent with `job.resumed`.
  std::optional<double> seq_len;
  std::optional<double> total_steps;
  std::optional<double> world_size;
  std::optional<JobError> error;  ///< The most specific error since `step_time`.
  std::string_view error_detail;  ///< From a table, never from the log.
  bool error_awaits_time = false;
  bool was_rejected = false;
  std::int64_t sent = 0;  ///< Events and rejections.

  /// When the latest step, and the checkpoints and evaluations after it, were over.
  std::optional<Time> free_since() const {
    return step_time ? std::optional{*step_time + blocked} : std::nullopt;
  }
};

struct Progress {
  std::optional<double> step;  ///< Steps done.
  std::optional<Time> time;
  std::optional<double> pace_s;  ///< Seconds a step.
  std::optional<double> batch_size;
  std::optional<double> total_steps;
};

/// By job, for as long as one input lasts.
template <class Memory>
using JobMemories = std::map<std::string, Memory, std::less<>>;

template <class Memory>
Memory& memory_of(std::string_view job, Output& output) {
  constexpr std::size_t kMaxJobs = 10'000;  // A pipe may stay open for ever.
  job = job.substr(0, kMaxNameBytes);
  auto& jobs = output.memory<JobMemories<Memory>>();
  if (const auto known = jobs.find(job); known != jobs.end()) {
    return known->second;
  }
  if (jobs.size() >= kMaxJobs) {
    jobs.clear();
  }
  return jobs[std::string{job}];
}

/// A line of a trainer's log, and the events that any trainer's lines lead to.
struct TrainerLine {
  std::string_view text;
  std::string_view rest;  ///< What follows the marker of its pattern.
  std::string_view job;
  std::string_view host;  ///< From the envelope, as is `pod`.
  std::string_view pod;
  std::optional<Time> time;  ///< The line's own, or else its envelope's.
  TrainerMemory& memory;
  Output& output;

  /// What one trainer's reader keeps for this job, besides the shared `memory`.
  template <class Memory>
  Memory& kept() const {
    return memory_of<Memory>(job, output);
  }

  /// A copy whose time is the Unix time under `key` in the line's JSON.
  TrainerLine dated_by(std::string_view key) const;

  /// A new trainer process has begun, and will resume from `step`.
  void launch(std::optional<double> step) const;
  void resume(double step, std::optional<Time> when) const;
  /// Sends `job.progress`, after the `job.resumed` of a pending launch.
  void progress(const Progress& progress) const;
  /// Training is over at the latest step, so a later start at step 0 loses nothing.
  void finish_training() const;
  /// The time of an undated step that took `seconds` of training since the latest.
  std::optional<Time> estimate_time(double seconds) const;

  /// Training waited for `length` until `end`. Without an `end`, the wait began at `free_since`.
  void pause(Duration length, std::optional<Time> end, std::string_view reason) const;
  /// Training waited from the latest step or checkpoint until this line.
  void pause_since_step(std::string_view reason) const;
  void checkpoint(std::optional<double> step, std::optional<Time> when,
                  std::optional<Duration> length = {}) const;
  /// Sends `memory.save`: as a checkpoint if it is durable, or else as a pause.
  void end_save() const;

  void emit_error(JobError error, std::string_view detail, std::optional<Time> when,
                  std::optional<double> rank = {}, std::string_view node = {}) const;
  /// Sends `draft` with this job and the time `when`. If either is missing, calls `reject_step`.
  void emit(Draft& draft, std::optional<Time> when) const;
  /// Rejects the line for lack of a job, or else of a time.
  void reject_step() const;
  /// Rejects a missing field, unless a line of this job has been rejected already.
  void reject_once(std::string_view field, const std::string& complaint) const;
};

/// A line that has `marker`, and `then` somewhere after it.
struct LinePattern {
  std::string_view marker;  ///< At least two bytes.
  std::string_view then;
  void (*read)(const TrainerLine& line) = nullptr;  ///< Null if only the line's date is used.
};

/// If a line matches several patterns of one table, the first of them reads it.
using LinePatterns = std::vector<LinePattern>;
LinePatterns error_lines();
LinePatterns hugging_face_lines();
LinePatterns lightning_lines();
LinePatterns megatron_lines();
LinePatterns mlperf_lines();
LinePatterns nanogpt_lines();
LinePatterns nemo_lines();
LinePatterns torchrun_lines();
LinePatterns torchtitan_lines();

/// Notes an error if the step's loss, which follows `label`, is NaN.
void note_nan_loss(const TrainerLine& line, std::string_view label);

/// Sends the error that has been noted, as soon as the log has given a time for it.
void date_pending_error(const TrainerLine& line);

}  // namespace fleetpulse::formats
