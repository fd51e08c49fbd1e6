// NeMo's log, and the file that it writes through DLLogger. Both count steps from 0.

#include "base/time_parser.h"
#include "connectors/formats/scan.h"
#include "connectors/formats/training/trainer_line.h"
#include "connectors/formats/training/values.h"

namespace fleetpulse::formats {
namespace {

std::optional<double> from_one(std::optional<double> index) {
  return index ? std::optional{*index + 1} : std::nullopt;
}

/// Lightning's lines do not give the NeMo step at which a process resumes. Its first step does.
void step(const TrainerLine& line, const Progress& progress) {
  if (line.memory.launch) {
    line.memory.launch->step.reset();
  }
  line.progress(progress);
}

/// `DLLL {"timestamp": "1772445740.0", "step": 0, "data": {...}}`
void read_dllogger(const TrainerLine& undated) {
  const TrainerLine line = undated.dated_by("timestamp");
  const auto index = number_under(line.rest, "global_step");
  const auto done = from_one(index ? index : number_under(line.rest, "step"));
  if (mentions(line.rest, "\"PARAMETER\"")) {
    if (!line.memory.launch) {
      line.launch({});
    }
    if (const auto batch_size = number_under(line.rest, "global_batch_size")) {
      line.memory.batch_size = batch_size;
    }
    if (const auto total_steps = number_under(line.rest, "max_steps"); total_steps > 0) {
      line.memory.total_steps = total_steps;
    }
  } else if (done &&
             (mentions(line.rest, "train_step_timing") || mentions(line.rest, "train_loss\":"))) {
    step(line, {.step = done,
                .time = line.time,
                .pace_s = number_under(line.rest, "train_step_timing in s"),
                .batch_size = line.memory.batch_size});
    note_nan_loss(line, "train_loss\":");
  } else if (done && mentions(line.rest, "\"val_loss\":") && done <= from_one(line.memory.step)) {
    line.pause_since_step("evaluation");
  }
}

/// `Training epoch 0, iteration 32/99 | global_step: 32 | train_step_timing in s: 4.929`
void read_step(const TrainerLine& line) {
  Progress progress{.step = from_one(number_after(line.rest, "global_step:")),
                    .time = line.time,
                    .pace_s = number_after(line.rest, "train_step_timing in s:"),
                    .batch_size = number_after(line.rest, "global_batch_size:"),
                    .total_steps = from_one(number_after(line.rest, "/"))};
  if (!progress.step || progress.step == line.memory.step) {
    return;
  }
  if (!progress.time && progress.pace_s) {
    const double steps = *progress.step - line.memory.step.value_or(*progress.step - 1);
    progress.time = line.estimate_time(*progress.pace_s * steps);
  }
  step(line, progress);
  note_nan_loss(line, "train_loss:");
}

/// `Rank: 0 : Iteration: 49 : Start time: 1771351145.879s : Save duration: 5.330s`
void read_save(const TrainerLine& line) {
  const auto done = from_one(number_after(line.rest, "Iteration:"));
  const auto from = from_unix_time(number_after(line.rest, "Start time:").value_or(0));
  const auto seconds = number_after(line.rest, "Save duration:");
  if (done && from && seconds && (!line.memory.save || line.memory.save->step != done)) {
    line.end_save();
    line.memory.save = Save{*done, from, *from + clamped_duration(*seconds), /*is_durable=*/true};
  }
}

void read_save_scheduled(const TrainerLine& line) {
  if (line.memory.save) {
    line.memory.save->is_durable = false;
  }
}

}  // namespace

LinePatterns nemo_lines() {
  return {
      {"DLLL {", "", read_dllogger},
      {"Training epoch ", "| global_step:", read_step},
      {"Global Checkpoint Save :", "", read_save},
      {"Scheduled async checkpoint save", "", read_save_scheduled},
      {"Async checkpoint save for step", "finalized successfully",
       [](const TrainerLine& line) { line.checkpoint(number_after(line.rest, ""), line.time); }},
      {"[NeMo ", ""},
  };
}

}  // namespace fleetpulse::formats
