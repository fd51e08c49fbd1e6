// Megatron-LM's log.

#include <chrono>
#include <utility>

#include "connectors/formats/envelope/scan.h"
#include "connectors/formats/training/trainer_line.h"
#include "events/descriptors.h"

namespace fleetpulse::formats {
namespace {

constexpr std::string_view kPace = "elapsed time per iteration (ms):";
constexpr std::string_view kSaving = "saving checkpoint at iteration";
constexpr std::string_view kSaved = "successfully saved checkpoint from iteration";
constexpr std::string_view kLoaded = "successfully loaded checkpoint from";
constexpr std::string_view kLoadedStep = " at iteration";
constexpr std::string_view kNothingToLoad = "will not load any checkpoints";
constexpr std::string_view kInitialized = "[after megatron is initialized]";
constexpr std::string_view kLoopBegins = "[before the start of training step]";
constexpr double kMillisecondsPerSecond = 1000;

/// `iteration N/TOTAL | label: value | ...`
void read_progress(const TrainerLine& line) {
  std::string_view rest = line.text;
  take_through(rest, "iteration");
  const auto step = number_after(rest, "");
  const auto batch_size = number_after(rest, "global batch size:");
  const double step_ms = number_after(rest, kPace).value_or(0);
  Draft draft{"job.progress", std::nullopt};
  draft.number(Field::kStep, step)
      .number(Field::kTotalSteps, number_after(take_until(rest, '|'), "/"))
      .number(Field::kBatchSize, batch_size);
  if (batch_size && step_ms > 0) {
    draft.number(Field::kThroughput, *batch_size * kMillisecondsPerSecond / step_ms)
        .text(Field::kUnit, kDefaultUnit);
  }
  line.memory.saving_since.reset();  // A save that training runs beside blocks nothing.
  line.emit(draft);
}

void read_saved(TrainerLine line) {
  Draft draft{"job.checkpoint", std::nullopt};
  const auto since = std::exchange(line.memory.saving_since, {});
  if (since && line.time >= since) {
    draft.number(Field::kDuration, std::chrono::duration<double>{*line.time - *since}.count());
  }
  // Most versions put no time on this line, which follows that of its step.
  line.time = line.time ? line.time : line.memory.time;
  line.emit(draft.number(Field::kStep, number_after(line.text, kSaved)));
}

/// The line that gives the step has no time of its own, and the one that has gives no step.
void read_resume(const TrainerLine& line, std::optional<double> step) {
  line.memory.loaded_step = line.time ? std::nullopt : step;
  if (step && line.time) {
    Draft draft{"job.resumed", std::nullopt};
    line.emit(draft.number(Field::kStep, step));
  } else {
    line.output.skip(SkipReason::kRepeated);
  }
}

}  // namespace

bool is_megatron_line(std::string_view text) {
  return mentions(text, kPace) || mentions(text, kLoopBegins) || mentions(text, kInitialized) ||
         (mentions(text, "checkpoint") &&
          (mentions(text, kSaving) || mentions(text, kSaved) || mentions(text, kNothingToLoad) ||
           (mentions(text, kLoaded) && mentions(text, kLoadedStep))));
}

void read_megatron_line(const TrainerLine& line) {
  if (mentions(line.text, kPace)) {
    read_progress(line);
  } else if (mentions(line.text, kSaved)) {
    read_saved(line);
  } else if (mentions(line.text, kLoaded)) {
    read_resume(line, number_after(line.text, kLoadedStep));
  } else if (mentions(line.text, kNothingToLoad)) {
    read_resume(line, 0);
  } else if (mentions(line.text, kLoopBegins)) {
    read_resume(line, line.memory.loaded_step);
  } else {
    if (mentions(line.text, kInitialized)) {
      line.memory = {.loaded_step = 0};  // Unless a checkpoint is loaded next.
    } else {
      line.memory.saving_since = line.time;
    }
    line.output.skip(SkipReason::kRepeated);
  }
}

}  // namespace fleetpulse::formats
