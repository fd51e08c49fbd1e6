// The log of Hugging Face's Trainer. Its own lines are dated at `--log_level info`, and its steps
// are in a progress bar.

#include <array>
#include <cmath>
#include <utility>

#include "connectors/formats/envelope/scan.h"
#include "connectors/formats/training/bar_clock.h"
#include "connectors/formats/training/trainer_line.h"
#include "connectors/formats/training/values.h"

namespace fleetpulse::formats {
namespace {

constexpr std::string_view kCheckpointFolder = "checkpoint-";

struct HuggingFaceMemory {
  BarClock bar;
  std::optional<ProgressBar> latest_bar;  ///< Of any kind.
  bool has_bar = false;                   ///< Of training.
  bool is_evaluating = false;
  std::optional<double> examples;
  std::optional<double> evaluation_s;
};

void read_launch(const TrainerLine& line) {
  line.launch(0);  // Unless it goes on to say that it continues.
  line.recall<HuggingFaceMemory>() = {};
}

/// Evaluation prints this line too.
void read_examples(const TrainerLine& line) {
  if (line.memory.launch) {
    line.recall<HuggingFaceMemory>().examples = count_after(line.rest, "");
  }
}

/// Training's bar has no label, and neither has evaluation's. Its total tells it apart.
void read_bar(const TrainerLine& line) {
  auto& own = line.recall<HuggingFaceMemory>();
  const auto bar = own.latest_bar = progress_bar_in(line.text);
  if (!bar || bar->total != line.memory.total_steps || own.is_evaluating) {
    return;
  }
  own.has_bar = true;
  // The bar of a resumed run is first drawn empty.
  const auto resumed = line.memory.launch ? line.memory.launch->step : std::nullopt;
  own.bar.advance(line, *bar, std::max(bar->done, resumed.value_or(0)));
}

std::optional<double> step_of_metrics(const TrainerLine& line, const HuggingFaceMemory& own) {
  for (const std::string_view key : {"global_step", "step", "global_step/max_steps"}) {
    if (const auto step = member(line.text, key)) {
      return step;
    }
  }
  const auto epoch = member(line.text, "epoch");
  if (!epoch || !own.examples || !(line.memory.batch_size > 0)) {
    return std::nullopt;
  }
  const double step = std::round(*epoch * std::ceil(*own.examples / *line.memory.batch_size));
  return std::min(step, line.memory.total_steps.value_or(step));
}

/// The epoch of a loss is rounded, and only the `info` lines say how many steps an epoch has.
void reject_stepless_loss(const TrainerLine& line) {
  TrainerMemory& memory = line.memory;
  // Where each line is its own message, other messages may have the steps.
  if (memory.step || memory.total_steps || line.output.options().record ||
      std::exchange(memory.was_rejected, true)) {
    return;
  }
  ++memory.sent;
  line.output.reject_field("step",
                           "is missing: this Hugging Face log gives epochs but no steps; run the "
                           "trainer with --log_level info",
                           RejectReason::kMissingField);
}

/// `{'loss': 2.3104, 'learning_rate': 2.9e-05, 'epoch': 0.14}`
void read_metrics(const TrainerLine& line) {
  auto& own = line.recall<HuggingFaceMemory>();
  own.is_evaluating = false;
  const auto bar = mentions(line.text, "%|") ? progress_bar_in(line.text) : own.latest_bar;
  if (!line.time && !line.memory.clock) {
    line.reject_step();
  } else if (bar && std::isfinite(bar->total) && !line.memory.total_steps && line.time) {
    // Only training's bar is followed by a loss.
    line.memory.total_steps = bar->total;
    own.has_bar = true;
    line.progress({.step = bar->done, .time = line.time, .total_steps = bar->total});
  } else if (const auto step = step_of_metrics(line, own);
             !own.has_bar && line.time && step > line.memory.step) {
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
  auto& own = line.recall<HuggingFaceMemory>();
  own.is_evaluating = false;
  std::string_view value = line.rest;
  take_through(value, "_runtime':");
  take_any(value, " '");
  const auto seconds = number_after(value, "");
  if (seconds && std::exchange(own.evaluation_s, seconds) != seconds) {
    // Without a bar, the latest step may be long before the evaluation.
    const auto end = line.time || own.has_bar || !line.memory.clock
                         ? line.time
                         : *line.memory.clock + span_of(*seconds);
    line.pause(span_of(*seconds), end, "evaluation");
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
  line.recall<HuggingFaceMemory>().is_evaluating = false;
  if (step > line.memory.step) {
    line.progress({.step = step, .time = line.time});
  }
  line.end_save();
  line.memory.save = Save{*step, line.time, line.time, /*is_durable=*/true};
}

/// No line ends a save. It lasts until the last that names its folder.
void read_saved_file(const TrainerLine& line) {
  std::optional<Save>& save = line.memory.save;
  if (save && count_after(line.rest, kCheckpointFolder) == save->step) {
    save->to = std::max(save->to, line.time);
  }
}

void read_completed(const TrainerLine& line) {
  const TrainerMemory& memory = line.memory;
  const auto time = line.time ? line.time : memory.clock;
  if (!line.recall<HuggingFaceMemory>().has_bar && time && memory.total_steps > memory.step) {
    line.progress({.step = memory.total_steps, .time = time});
  }
  line.finish_training();
}

constexpr auto kHuggingFacePatterns = std::to_array<LinePattern>({
    {"***** Running training *****", "", read_launch},
    {"Num examples =", "", read_examples},
    {"Total train batch size", "=",
     [](const TrainerLine& line) { line.memory.batch_size = count_after(line.rest, "="); }},
    {"Total optimization steps =", "",
     [](const TrainerLine& line) { line.memory.total_steps = count_after(line.rest, ""); }},
    {"Continuing training from global step", "",
     [](const TrainerLine& line) { line.memory.launch = Launch{count_after(line.rest, "")}; }},
    {"***** Running Evaluation *****", "",
     [](const TrainerLine& line) { line.recall<HuggingFaceMemory>().is_evaluating = true; }},
    {"'eval_", "_runtime':", read_evaluated},
    {"'loss':", "'epoch':", read_metrics},
    {"Saving model checkpoint to", "", read_model_saving},
    {" saved in ", kCheckpointFolder, read_saved_file},
    {"[Torch] Saved ", kCheckpointFolder, read_saved_file},
    {"Training completed. Do not forget", "", read_completed},
    {"%|", "/", read_bar},
    {"[INFO|", ">>"},
    {" - INFO - transformers.", ""},
});

}  // namespace

constinit const std::span<const LinePattern> kHuggingFaceLines{kHuggingFacePatterns};

}  // namespace fleetpulse::formats
