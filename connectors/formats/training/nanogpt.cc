// nanoGPT's log, which has no dates unless something has put one before each line.

#include "connectors/formats/scan.h"
#include "connectors/formats/training/trainer_line.h"

namespace fleetpulse::formats {
namespace {

/// `iter 10: loss 9.9000, time 413.00ms`, counted from 0.
void read_iteration(const TrainerLine& line) {
  const auto iteration = number_after(line.rest, "");
  const auto pace_ms = number_after(line.rest, ", time");
  if (iteration && pace_ms) {
    line.progress({.step = *iteration + 1, .time = line.time, .pace_s = *pace_ms / 1000});
    note_nan_loss(line, ": loss");
  }
}

}  // namespace

LinePatterns nanogpt_lines() {
  return {
      {"iter ", ": loss ", read_iteration},
      {"tokens per iteration will be:", "", [](const TrainerLine& line) { line.launch({}); }},
  };
}

}  // namespace fleetpulse::formats
