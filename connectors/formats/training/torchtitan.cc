// torchtitan's log. Its `tps` is one GPU's, and no line says of how many, so it is not read: the
// job's throughput follows from its pace, batch size and sequence length.

#include <algorithm>

#include "connectors/formats/envelope/scan.h"
#include "connectors/formats/training/trainer_line.h"

namespace fleetpulse::formats {
namespace {

constexpr std::string_view kStep = "step:";
constexpr std::string_view kInitialized = "Trainer is initialized with";
constexpr std::string_view kStarts = "Training starts at step";
constexpr std::string_view kLastSave = "checkpoint at last step, step";
constexpr std::string_view kSaved = "Finished saving the checkpoint";
constexpr std::string_view kStaged = "Finished staging the checkpoint";

bool is_step_line(std::string_view text) {
  return take_through(text, kStep) && take_through(text, "loss:") &&
         (mentions(text, "tps:") || mentions(text, "wps:"));
}

void read_progress(const TrainerLine& line) {
  line.memory.step = number_after(line.text, kStep);
  Draft draft{"job.progress", std::nullopt};
  line.emit(draft.number(Field::kStep, line.memory.step));
}

/// The line names the step about to run.
void read_start(const TrainerLine& line) {
  const TrainerMemory& memory = line.memory;
  const auto next = number_after(line.text, kStarts);
  line.memory.step = next ? std::optional{std::max(*next - 1, 0.0)} : std::nullopt;
  Draft draft{"job.resumed", std::nullopt};
  line.emit(draft.number(Field::kStep, memory.step)
                .number(Field::kBatchSize, memory.batch_size)
                .number(Field::kSeqLen, memory.seq_len)
                .number(Field::kTotalSteps, memory.total_steps)
                .text(Field::kUnit, memory.batch_size && memory.seq_len ? "tokens" : ""));
}

/// `... in 5.53 seconds.`, which some versions run on to the word before.
std::optional<double> seconds_taken(std::string_view text) {
  take_through(text, " the checkpoint");
  return number_after(text, "in ");
}

void read_saved(const TrainerLine& line) {
  if (!line.memory.step) {
    line.output.warn(WarningKind::kAssumption,
                     "torchtitan's checkpoint lines name no step, so they count only when they "
                     "follow a step line in one file, pipe or message");
    line.output.skip(SkipReason::kUnrelatedLine);
    return;
  }
  Draft draft{"job.checkpoint", std::nullopt};
  line.emit(draft.number(Field::kStep, line.memory.step)
                .number(Field::kDuration, seconds_taken(line.text)));
}

/// Training waited, but nothing is durable yet.
void read_staged(const TrainerLine& line) {
  Draft draft{"job.paused", std::nullopt};
  line.emit(draft.number(Field::kDuration, seconds_taken(line.text))
                .text(Field::kReason, "checkpoint staging"));
}

void remember(const TrainerLine& line) {
  if (mentions(line.text, kInitialized)) {
    line.memory = {.batch_size = number_after(line.text, "global batch size"),
                   .seq_len = number_after(line.text, "sequence length"),
                   .total_steps = number_after(line.text, "total steps")};
  } else if (mentions(line.text, kLastSave)) {
    line.memory.step = number_after(line.text, kLastSave);
  }
  line.output.skip(SkipReason::kRepeated);
}

}  // namespace

bool is_torchtitan_line(std::string_view text) {
  return is_step_line(text) || mentions(text, kStarts) || mentions(text, kInitialized) ||
         mentions(text, kSaved) || mentions(text, kStaged) || mentions(text, kLastSave);
}

void read_torchtitan_line(const TrainerLine& line) {
  if (mentions(line.text, "validate step:")) {
    line.output.skip(SkipReason::kUnrelatedLine);
  } else if (is_step_line(line.text)) {
    read_progress(line);
  } else if (mentions(line.text, kStarts)) {
    read_start(line);
  } else if (mentions(line.text, kSaved)) {
    read_saved(line);
  } else if (mentions(line.text, kStaged)) {
    read_staged(line);
  } else {
    remember(line);
  }
}

}  // namespace fleetpulse::formats
