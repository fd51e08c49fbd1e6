// The log of Megatron-LM, and of forks such as Megatron-DeepSpeed, which leave most lines undated.

#include <algorithm>

#include "connectors/formats/scan.h"
#include "connectors/formats/training/trainer_line.h"
#include "connectors/formats/training/values.h"

namespace fleetpulse::formats {
namespace {

constexpr double kMillisecondsPerSecond = 1000;
/// Some versions date their lines to the second.
constexpr Duration kDateError = std::chrono::seconds{1};

struct MegatronMemory {
  bool is_megatron = false;
  std::int64_t step_lines = 0;   ///< Progress lines since the resume.
  std::optional<double> pace_s;  ///< Of the latest progress line.
  bool has_validated = false;    ///< Since the latest progress line, as is the next member.
  bool has_timed_validation = false;
  Progress deepspeed;  ///< The latest step that DeepSpeed dated.
};

/// Finds `iteration N/TOTAL`, even after another rank's output on the same line.
Progress iteration_of(const TrainerLine& line) {
  Progress found;
  std::string_view head = line.text.substr(0, line.text.size() - line.rest.size());
  while (take_through(head, "iteration")) {
    const auto step = take_count(head);
    take_any(head, " ");
    if (step && head.starts_with('/')) {
      found = {.step = *step, .total_steps = number_after(head, "/")};
    }
  }
  return found;
}

/// The timer is not reset after a process's first step, so the next line's mean includes that step.
double without_first_step(double pace_s, double steps, Duration taken,
                          const MegatronMemory& state) {
  if (state.step_lines != 1 || !state.pace_s ||
      clamped_duration(pace_s * steps) <= taken + kDateError) {
    return pace_s;
  }
  const double rest_s = pace_s * (steps + 1) - *state.pace_s;
  return rest_s > 0 ? rest_s / steps : pace_s;
}

/// Older versions time neither saves nor evaluations, which then show as a gap between two dates.
void explain_gap(const TrainerLine& line, Duration gap, const MegatronMemory& state) {
  std::optional<Save>& save = line.memory.save;
  if (gap <= kDateError) {
    return;
  }
  if (state.has_validated && !state.has_timed_validation) {
    line.pause(gap, std::nullopt, "evaluation");
  } else if (save && !save->to) {
    save->from = line.memory.free_since();
    save->to = *save->from + gap;
  }
}

void read_progress(const TrainerLine& line) {
  auto& state = line.kept<MegatronMemory>();
  Progress progress = iteration_of(line);
  if (!progress.step) {
    return;
  }
  progress.batch_size = number_after(line.text, "global batch size:");
  progress.time =
      line.time || state.deepspeed.step != progress.step ? line.time : state.deepspeed.time;
  if (const auto pace_ms = number_after(line.rest, "")) {
    progress.pace_s = *pace_ms / kMillisecondsPerSecond;
  }
  const double steps = *progress.step - line.memory.step.value_or(*progress.step);
  if (const auto since = line.memory.free_since(); since && progress.pace_s && steps > 0) {
    if (progress.time) {
      const Duration taken = *progress.time - *since;
      progress.pace_s = without_first_step(*progress.pace_s, steps, taken, state);
      // Some versions count a wait in the pace of the line that follows it.
      const double usual_s = std::min(*progress.pace_s, state.pace_s.value_or(*progress.pace_s));
      explain_gap(line, taken - clamped_duration(usual_s * steps), state);
    } else {
      progress.time = line.estimate_time(*progress.pace_s * steps);
    }
  }
  state = {.is_megatron = true, .step_lines = state.step_lines + 1, .pace_s = progress.pace_s};
  if (progress.time) {
    line.progress(progress);
    note_nan_loss(line, "loss:");
  } else if (progress.step != line.memory.step) {
    line.reject_step();
  }
}

/// `[Rank 0] step=10, skipped=0, ...`
void read_deepspeed_step(const TrainerLine& line) {
  auto& state = line.kept<MegatronMemory>();
  state.deepspeed = {.step = number_after(line.rest, ""), .time = line.time};
  if (!state.is_megatron && state.deepspeed.step > line.memory.step) {
    line.progress(state.deepspeed);
  }
}

std::optional<Time> datetime_of(const TrainerLine& line) {
  const auto stated = time_in(line.rest, line.output.options().time_zone);
  return stated ? line.output.settle_time(stated) : line.time;
}

void read_world_size(const TrainerLine& line) {
  line.end_save();
  line.memory.world_size = number_after(line.rest, "");
  line.memory.clock.reset();  // A requeued job appends to its log.
}

void read_initialized(const TrainerLine& line) {
  line.launch(0);  // A later "successfully loaded checkpoint" line corrects the step.
  line.memory.clock = datetime_of(line);
  line.kept<MegatronMemory>() = {.is_megatron = true};
}

/// Keeps the loaded step for the later line at which training begins. Without a pending launch, as
/// when each line is a Kafka message, resumes at once.
void load(const TrainerLine& line, std::optional<double> step) {
  if (step && line.time && !line.memory.launch) {
    line.resume(*step, line.time);
  } else {
    line.memory.launch = Launch{step};
  }
}

void read_loop_start(const TrainerLine& line) {
  line.kept<MegatronMemory>() = {.is_megatron = true};
  if (line.memory.launch && line.memory.launch->step) {
    line.resume(*line.memory.launch->step, datetime_of(line));
  }
}

void read_saving(const TrainerLine& line) {
  if (const auto step = number_after(line.rest, "")) {
    const bool follows_its_step = step == line.memory.step;
    const auto from = line.time || !follows_its_step ? line.time : line.memory.free_since();
    if (!line.memory.save || line.memory.save->step != step) {
      line.end_save();
      line.memory.save = Save{*step, from};
    }
  }
}

/// An asynchronous save stops blocking training at this line.
void read_scheduled(const TrainerLine& line) {
  if (line.memory.save && line.time) {
    line.memory.save->to = line.time;
    line.end_save();
  }
}

void read_saved(const TrainerLine& line) {
  const auto step = number_after(line.rest, "iteration");
  std::optional<Save>& save = line.memory.save;
  if (!save || save->step != step) {
    line.checkpoint(step, line.time);
    return;
  }
  save->is_durable = true;
  if (line.time) {  // An undated save waits for the timer's line, which may follow.
    save->to = line.time;
    line.end_save();
  }
}

/// `NAME ......: (MIN, MAX)` or `NAME: MAX`, in milliseconds.
std::optional<Duration> timer_of(const TrainerLine& line) {
  std::string_view rest = line.rest;
  take_any(rest, ". :");
  const auto longest_ms = number_after(rest, rest.starts_with('(') ? "," : "");
  return longest_ms ? std::optional{clamped_duration(*longest_ms / kMillisecondsPerSecond)}
                    : std::nullopt;
}

void read_save_timer(const TrainerLine& line) {
  std::optional<Save>& save = line.memory.save;
  const auto from = save && save->from ? save->from : line.memory.free_since();
  if (const auto length = timer_of(line); save && from && length) {
    save->from = from;
    save->to = *from + *length;
    line.end_save();
  }
}

void read_evaluation_timer(const TrainerLine& line) {
  if (const auto length = timer_of(line)) {
    line.kept<MegatronMemory>().has_timed_validation = true;
    line.pause(*length, line.time, "evaluation");
  }
}

}  // namespace

LinePatterns megatron_lines() {
  return {
      {"elapsed time per iteration (ms):", "", read_progress},
      {"] step=", ", skipped=", read_deepspeed_step},
      {"using world size:", "", read_world_size},
      {"[after megatron is initialized]", "", read_initialized},
      {"successfully loaded checkpoint from", " at iteration",
       [](const TrainerLine& line) { load(line, number_after(line.rest, " at iteration")); }},
      {"will not load any checkpoints", "", [](const TrainerLine& line) { load(line, 0); }},
      {"[before the start of training step]", "", read_loop_start},
      {"saving checkpoint at iteration", "", read_saving},
      {"scheduled an async checkpoint save", "", read_scheduled},
      {"successfully saved checkpoint", "iteration", read_saved},
      {"successfully saved local checkpoint", "iteration", read_saved},
      {"save-checkpoint ..", ":", read_save_timer},
      {"save-checkpoint-non-persistent ..", ":", read_save_timer},
      {"| save-checkpoint:", "", read_save_timer},
      {"evaluate ..", ":", read_evaluation_timer},
      {"validation loss at", "",
       [](const TrainerLine& line) { line.kept<MegatronMemory>().has_validated = true; }},
      {"] datetime: ", ""},
  };
}

}  // namespace fleetpulse::formats
