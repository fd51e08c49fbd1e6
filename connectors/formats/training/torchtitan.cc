// torchtitan's log. Its `tps` is per GPU, and is not read: the job's throughput follows from the
// pace, the batch size and the sequence length.

#include <algorithm>
#include <utility>

#include "connectors/formats/scan.h"
#include "connectors/formats/training/trainer_line.h"
#include "connectors/formats/training/values.h"

namespace fleetpulse::formats {
namespace {

struct TorchtitanMemory {
  std::optional<double> staged_step;  ///< Of an asynchronous save that may not be durable yet.
  std::optional<double> last_step;    ///< Of the save that ends training.
};

void read_step_line(const TrainerLine& line) {
  if (mentions(line.rest, "loss:")) {
    line.progress({.step = number_after(line.rest, ""), .time = line.time});
    note_nan_loss(line, "loss:");
  }
}

/// Counts only right after the line of the same step. Otherwise the pause would include steps.
void read_validation(const TrainerLine& line) {
  if (number_after(line.rest, "") == line.memory.step) {
    line.pause_since_step("evaluation");
  }
}

/// `2-D device mesh with ['dp_shard', 'tp'], [4, 2]`
void read_mesh_shape(const TrainerLine& line) {
  std::string_view shape = line.rest;
  take_through(shape, "], [");
  double ranks = 1;
  do {
    ranks *= static_cast<double>(take_count(shape).value_or(1));
  } while (take_prefix(shape, ","));
  line.memory.world_size = ranks;
}

/// Expert parallelism reuses the ranks of these degrees, so it is not a factor.
void read_mesh_degrees(const TrainerLine& line) {
  double ranks = 1;
  for (const std::string_view degree : {" pp=", " dp_replicate=", " dp_shard=", " cp=", " tp="}) {
    ranks *= number_after(line.rest, degree).value_or(1);
  }
  line.memory.world_size = ranks;
}

void read_trainer_initialized(const TrainerLine& line) {
  TrainerMemory& memory = line.memory;
  line.kept<TorchtitanMemory>() = {};
  memory.total_steps = count_after(line.rest, "total steps");
  memory.batch_size = count_after(line.rest, "global batch size");
  memory.seq_len = count_after(line.rest, "sequence length");
  if (mentions(line.rest, "tokens per train step")) {
    const auto tokens = count_after(line.rest, "tokens per DP rank,");
    memory.seq_len = count_after(line.rest, "context length");
    if (tokens && memory.seq_len > 0) {
      memory.batch_size = *tokens / *memory.seq_len;
    }
  }
}

/// The line names the step about to run.
void read_start(const TrainerLine& line) {
  if (const auto next = number_after(line.rest, "")) {
    line.resume(std::max(*next - 1, 0.0), line.time);
  }
}

/// `... in 5.53 seconds.` Some versions leave out the space before `in`.
std::optional<Duration> length_of(const TrainerLine& line) {
  const auto seconds = number_after(line.rest, "in ");
  return seconds ? std::optional{clamped_duration(*seconds)} : std::nullopt;
}

void save(const TrainerLine& line, std::optional<double> step) {
  if (step) {
    line.checkpoint(step, line.time, length_of(line));
  } else {
    line.output.warn(WarningKind::kAssumption,
                     "torchtitan's checkpoint lines name no step, so they count only when they "
                     "follow a step line in one file, pipe or message");
  }
}

void read_finished_saving(const TrainerLine& line) {
  const auto last_step = line.kept<TorchtitanMemory>().last_step;
  save(line, last_step ? last_step : line.memory.step);
}

void read_last_saved(const TrainerLine& line) {
  save(line, std::max({line.kept<TorchtitanMemory>().last_step, line.memory.total_steps,
                       line.memory.step}));
}

/// No line says that an asynchronous save is durable, but the next save first waits until it is.
void read_staging(const TrainerLine& line) {
  std::optional<double>& staged_step = line.kept<TorchtitanMemory>().staged_step;
  if (staged_step && staged_step < line.memory.step) {
    line.checkpoint(std::exchange(staged_step, {}), line.time);
  }
}

void read_staged(const TrainerLine& line) {
  line.kept<TorchtitanMemory>().staged_step = line.memory.step;
  line.pause(length_of(line).value_or(Duration::zero()), line.time, "checkpoint staging");
}

}  // namespace

LinePatterns torchtitan_lines() {
  return {
      {"validate step:", "", read_validation},
      {"step:", "tps:", read_step_line},
      {"step:", "wps:", read_step_line},
      {"-D device mesh with", "], [", read_mesh_shape},
      {"device mesh with parallelism:", "dp_shard=", read_mesh_degrees},
      {"Trainer is initialized", "total steps", read_trainer_initialized},
      {"Training starts at step", "", read_start},
      {"checkpoint at last step, step", "",
       [](const TrainerLine& line) {
         line.kept<TorchtitanMemory>().last_step = number_after(line.rest, "");
       }},
      {"Finished saving the checkpoint", "", read_finished_saving},
      {"Last step checkpoint completed", "", read_last_saved},
      {"Staging the checkpoint", "", read_staging},
      {"Finished staging the checkpoint", "", read_staged},
      {"[titan] ", ""},
  };
}

}  // namespace fleetpulse::formats
