// MLPerf's `:::MLLOG {"time_ms": 1772445740000, "key": "run_start", "value": null, ...}`.

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "base/time_parser.h"
#include "connectors/formats/envelope/scan.h"
#include "connectors/formats/training/trainer_line.h"
#include "connectors/formats/training/values.h"

namespace fleetpulse::formats {
namespace {

constexpr std::string_view kSamples = "samples_count";
/// What benchmarks count their progress in. `epoch_num` may be epochs, samples or tokens.
constexpr auto kCounters = names(kSamples, "step_num", "epoch_num");

struct MlperfMemory {
  std::string_view counter;  ///< The first that the run used.
  double count = 0;
  std::optional<double> batch_size;
  std::optional<Time> evaluating_since;
};

void read_mllog_progress(const TrainerLine& line) {
  auto& own = line.recall<MlperfMemory>();
  for (const std::string_view counter : kCounters) {
    own.counter = own.counter.empty() && member(line.rest, counter) ? counter : own.counter;
  }
  const auto count = own.counter.empty() ? std::nullopt : member(line.rest, own.counter);
  if (!(count > own.count)) {
    return;
  }
  own.count = *count;
  const auto batch_size =
      own.counter == kSamples && own.batch_size > 0 ? own.batch_size : std::nullopt;
  // Some benchmarks count fractions of one epoch.
  const double step =
      std::max(std::round(*count / batch_size.value_or(1)), line.memory.step.value_or(0) + 1);
  line.progress({.step = step, .time = line.time, .batch_size = batch_size});
}

void read_run_start(const TrainerLine& line) {
  auto& own = line.recall<MlperfMemory>();
  own = {.batch_size = own.batch_size};
  line.memory.total_steps.reset();
  line.resume(0, line.time);
}

void read_run_stop(const TrainerLine& line) {
  read_mllog_progress(line);
  line.finish_training();  // A run stops when it converges, at no step known before.
}

void read_evaluation_start(const TrainerLine& line) {
  read_mllog_progress(line);
  line.recall<MlperfMemory>().evaluating_since = line.time;
}

void read_evaluation_stop(const TrainerLine& line) {
  const auto since = std::exchange(line.recall<MlperfMemory>().evaluating_since, {});
  if (since && line.time > since) {
    line.pause(*line.time - *since, line.time, "evaluation");
  }
}

constexpr auto kKeys = std::to_array<std::pair<std::string_view, void (*)(const TrainerLine&)>>({
    {"global_batch_size",
     [](const TrainerLine& line) {
       line.recall<MlperfMemory>().batch_size = member(line.rest, "value");
     }},
    {"run_start", read_run_start},
    {"block_stop", read_mllog_progress},
    {"epoch_stop", read_mllog_progress},
    {"eval_start", read_evaluation_start},
    {"eval_stop", read_evaluation_stop},
    {"eval_accuracy", read_mllog_progress},
    {"run_stop", read_run_stop},
});

void read_record(const TrainerLine& undated) {
  TrainerLine line = undated;
  line.time = line.output.settle_time(from_unix_time(member(line.rest, "time_ms").value_or(0)));
  std::string_view key = line.rest;
  take_through(key, "\"key\":");
  take_any(key, " \"");
  key = take_until(key, '"');
  for (const auto& [name, read] : kKeys) {
    if (name == key) {
      read(line);
    }
  }
}

constexpr auto kMlperfPatterns = std::to_array<LinePattern>({{":::MLLOG {", "", read_record}});

}  // namespace

constinit const std::span<const LinePattern> kMlperfLines{kMlperfPatterns};

}  // namespace fleetpulse::formats
