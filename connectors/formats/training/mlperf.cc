// MLPerf's `:::MLLOG {"time_ms": 1772445740000, "key": "run_start", "value": null, ...}`.

#include <algorithm>
#include <cmath>
#include <utility>

#include "connectors/formats/scan.h"
#include "connectors/formats/training/trainer_line.h"
#include "connectors/formats/training/values.h"

namespace fleetpulse::formats {
namespace {

constexpr std::string_view kSamples = "samples_count";
/// What benchmarks count their progress in. `epoch_num` may be epochs, samples or tokens.
constexpr auto kCounters = names(kSamples, "step_num", "epoch_num");

struct MlperfMemory {
  std::string_view counter;  ///< The first of `kCounters` that the run used.
  double count = 0;
  std::optional<double> batch_size;
  std::optional<Time> evaluating_since;
};

void read_mllog_progress(const TrainerLine& line) {
  auto& state = line.kept<MlperfMemory>();
  for (const std::string_view counter : kCounters) {
    state.counter =
        state.counter.empty() && number_under(line.rest, counter) ? counter : state.counter;
  }
  const auto count = state.counter.empty() ? std::nullopt : number_under(line.rest, state.counter);
  if (!(count > state.count)) {
    return;
  }
  state.count = *count;
  const auto batch_size =
      state.counter == kSamples && state.batch_size > 0 ? state.batch_size : std::nullopt;
  // Some benchmarks count fractions of one epoch.
  const double step =
      std::max(std::round(*count / batch_size.value_or(1)), line.memory.step.value_or(0) + 1);
  line.progress({.step = step, .time = line.time, .batch_size = batch_size});
}

void read_run_start(const TrainerLine& line) {
  auto& state = line.kept<MlperfMemory>();
  state = {.batch_size = state.batch_size};
  line.memory.total_steps.reset();
  line.resume(0, line.time);
}

void read_run_stop(const TrainerLine& line) {
  read_mllog_progress(line);
  line.finish_training();  // A run stops when it converges, so its total is known only now.
}

void read_evaluation_start(const TrainerLine& line) {
  read_mllog_progress(line);
  line.kept<MlperfMemory>().evaluating_since = line.time;
}

void read_evaluation_stop(const TrainerLine& line) {
  const auto since = std::exchange(line.kept<MlperfMemory>().evaluating_since, {});
  if (since && line.time > since) {
    line.pause(*line.time - *since, line.time, "evaluation");
  }
}

constexpr WordTable<void (*)(const TrainerLine&)> kReadersByKey{
    {"global_batch_size",
     [](const TrainerLine& line) {
       line.kept<MlperfMemory>().batch_size = number_under(line.rest, "value");
     }},
    {"run_start", read_run_start},
    {"block_stop", read_mllog_progress},
    {"epoch_stop", read_mllog_progress},
    {"eval_start", read_evaluation_start},
    {"eval_stop", read_evaluation_stop},
    {"eval_accuracy", read_mllog_progress},
    {"run_stop", read_run_stop},
};

void read_record(const TrainerLine& undated) {
  const TrainerLine line = undated.dated_by("time_ms");
  std::string_view key = line.rest;
  take_through(key, "\"key\":");
  take_any(key, " \"");
  if (const auto read_key = look_up(kReadersByKey, take_until(key, '"'))) {
    (*read_key)(line);
  }
}

}  // namespace

LinePatterns mlperf_lines() {
  return {{":::MLLOG {", "", read_record}};
}

}  // namespace fleetpulse::formats
