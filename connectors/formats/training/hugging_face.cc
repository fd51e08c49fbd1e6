// The log of Hugging Face's Trainer. Its own lines are dated at `--log_level info`, and its steps
// are in a progress bar.

#include <cmath>
#include <utility>

#include "connectors/formats/scan.h"
#include "connectors/formats/training/progress_bar.h"
#include "connectors/formats/training/trainer_line.h"
#include "connectors/formats/training/values.h"

namespace fleetpulse::formats {
namespace {

constexpr std::string_view kCheckpointFolder = "checkpoint-";

struct HuggingFaceMemory {
  BarClock bar;
  std::optional<ProgressBar> latest_bar;  ///< Of training, evaluation or anything else.
  bool has_bar = false;                   ///< Whether training's own bar has been seen.
  bool is_evaluating = false;
  std::optional<double> examples;
  std::optional<double> evaluation_s;
};

void read_launch(const TrainerLine& line) {
  line.launch(0);  // A later "Continuing training" line corrects the step.
  line.kept<HuggingFaceMemory>() = {};
}

/// Evaluation prints `Num examples` too, so only the line of a pending launch counts.
void read_examples(const TrainerLine& line) {
  if (line.memory.launch) {
    line.kept<HuggingFaceMemory>().examples = count_after(line.rest, "");
  }
}

/// Neither training's bar nor evaluation's has a label. Training's is the one with `total_steps`.
void read_bar(const TrainerLine& line) {
  auto& state = line.kept<HuggingFaceMemory>();
  const auto bar = state.latest_bar = progress_bar_in(line.text);
  if (!bar || bar->total != line.memory.total_steps || state.is_evaluating) {
    return;
  }
  state.has_bar = true;
  // The bar of a resumed run is first drawn empty.
  const auto resumed = line.memory.launch ? line.memory.launch->step : std::nullopt;
  state.bar.advance(line, *bar, std::max(bar->done, resumed.value_or(0)));
}

std::optional<double> step_of_metrics(const TrainerLine& line, const HuggingFaceMemory& state) {
  for (const std::string_view key : {"global_step", "step", "global_step/max_steps"}) {
    if (const auto step = number_under(line.text, key)) {
      return step;
    }
  }
  const auto epoch = number_under(line.text, "epoch");
  if (!epoch || !state.examples || !(line.memory.batch_size > 0)) {
    return std::nullopt;
  }
  const double step = std::round(*epoch * std::ceil(*state.examples / *line.memory.batch_size));
  return std::min(step, line.memory.total_steps.value_or(step));
}

/// A loss line gives a rounded epoch, and only `info` lines say how many steps an epoch has.
void reject_stepless_loss(const TrainerLine& line) {
  // Where each line is a Kafka message, other messages may have the steps.
  if (!line.memory.step && !line.memory.total_steps && !line.output.options().record) {
    line.reject_once("step",
                     "is missing: this Hugging Face log gives epochs but no steps; run the "
                     "trainer with --log_level info");
  }
}

/// `{'loss': 2.3104, 'learning_rate': 2.9e-05, 'epoch': 0.14}`
void read_metrics(const TrainerLine& line) {
  auto& state = line.kept<HuggingFaceMemory>();
  state.is_evaluating = false;
  const auto bar = mentions(line.text, "%|") ? progress_bar_in(line.text) : state.latest_bar;
  if (!line.time && !line.memory.clock) {
    line.reject_step();
  } else if (bar && std::isfinite(bar->total) && !line.memory.total_steps && line.time) {
    // Only training's bar is followed by a loss.
    line.memory.total_steps = bar->total;
    state.has_bar = true;
    line.progress({.step = bar->done, .time = line.time, .total_steps = bar->total});
  } else if (const auto step = step_of_metrics(line, state);
             !state.has_bar && line.time && step > line.memory.step) {
    line.progress({.step = step, .time = line.time});
  } else if (mentions(line.text, "%|")) {
    read_bar(line);
  } else if (!step) {
    reject_stepless_loss(line);
  }
  note_nan_loss(line, "loss':");
}

/// Each node may print the same result.
void read_evaluated(const TrainerLine& line) {
  auto& state = line.kept<HuggingFaceMemory>();
  state.is_evaluating = false;
  std::string_view value = line.rest;
  take_through(value, "_runtime':");
  take_any(value, " '");
  const auto seconds = number_after(value, "");
  if (seconds && std::exchange(state.evaluation_s, seconds) != seconds) {
    // Without a bar, the latest step may be long before the evaluation.
    const auto end = line.time || state.has_bar || !line.memory.clock
                         ? line.time
                         : *line.memory.clock + clamped_duration(*seconds);
    line.pause(clamped_duration(*seconds), end, "evaluation");
  }
}

/// The final model goes to a folder that names no step.
void read_model_saving(const TrainerLine& line) {
  const std::size_t at = line.rest.rfind(kCheckpointFolder);
  const auto step =
      at == std::string_view::npos ? std::nullopt : count_after(line.rest.substr(at), "-");
  if (!step || !line.time) {
    return;
  }
  line.kept<HuggingFaceMemory>().is_evaluating = false;
  if (step > line.memory.step) {
    line.progress({.step = step, .time = line.time});
  }
  line.end_save();
  line.memory.save = Save{*step, line.time, line.time, /*is_durable=*/true};
}

/// No line marks the end of a save, so it lasts until the last line that names its folder.
void read_saved_file(const TrainerLine& line) {
  std::optional<Save>& save = line.memory.save;
  if (save && count_after(line.rest, kCheckpointFolder) == save->step) {
    save->to = std::max(save->to, line.time);
  }
}

void read_completed(const TrainerLine& line) {
  const TrainerMemory& memory = line.memory;
  const auto time = line.time ? line.time : memory.clock;
  if (!line.kept<HuggingFaceMemory>().has_bar && time && memory.total_steps > memory.step) {
    line.progress({.step = memory.total_steps, .time = time});
  }
  line.finish_training();
}

}  // namespace

LinePatterns hugging_face_lines() {
  return {
      {"***** Running training *****", "", read_launch},
      {"Num examples =", "", read_examples},
      {"Total train batch size", "=",
       [](const TrainerLine& line) { line.memory.batch_size = count_after(line.rest, "="); }},
      {"Total optimization steps =", "",
       [](const TrainerLine& line) { line.memory.total_steps = count_after(line.rest, ""); }},
      {"Continuing training from global step", "",
       [](const TrainerLine& line) { line.memory.launch = Launch{count_after(line.rest, "")}; }},
      {"***** Running Evaluation *****", "",
       [](const TrainerLine& line) { line.kept<HuggingFaceMemory>().is_evaluating = true; }},
      {"'eval_", "_runtime':", read_evaluated},
      {"'loss':", "'epoch':", read_metrics},
      {"Saving model checkpoint to", "", read_model_saving},
      {" saved in ", kCheckpointFolder, read_saved_file},
      {"[Torch] Saved ", kCheckpointFolder, read_saved_file},
      {"Training completed. Do not forget", "", read_completed},
      {"%|", "/", read_bar},
      {"[INFO|", ">>"},
      {" - INFO - transformers.", ""},
  };
}

}  // namespace fleetpulse::formats
