// PyTorch Lightning's log. Its progress bar counts an epoch's batches, and its other lines count
// optimizer steps. The two differ where gradients accumulate, so a log with a bar goes by the bar.

#include <array>

#include "connectors/formats/envelope/scan.h"
#include "connectors/formats/training/bar_clock.h"
#include "connectors/formats/training/trainer_line.h"
#include "connectors/formats/training/values.h"

namespace fleetpulse::formats {
namespace {

struct LightningMemory {
  BarClock bar;
  bool has_bar = false;
  std::optional<double> epoch;
  bool is_validating = false;
};

void read_launch(const TrainerLine& line) {
  line.launch(0);  // Unless a checkpoint is restored next.
  line.recall<LightningMemory>() = {};
}

/// `... at checkpoints/epoch=0-step=500.ckpt`
void read_restored(const TrainerLine& line) {
  line.memory.launch = Launch{number_after(line.rest, "step=")};
}

/// `Epoch 2:  45%|████▌     | 450/1000 [02:10<02:39,  3.45it/s]`
void read_bar(const TrainerLine& line) {
  auto& own = line.recall<LightningMemory>();
  const auto epoch = number_after(line.rest, "");
  const auto bar = progress_bar_in(line.rest);
  if (!epoch || !bar) {
    return;
  }
  const double step = *epoch * bar->total + bar->done;
  if (step < line.memory.step) {
    return;  // The bar is emptied before it gets the next epoch's name.
  }
  if (own.epoch != epoch) {
    own = {.has_bar = true, .epoch = epoch};
  }
  if (line.memory.launch) {
    line.memory.launch->step.reset();
  }
  own.bar.advance(line, *bar, step);
}

void read_validation_bar(const TrainerLine& line) {
  bool& is_validating = line.recall<LightningMemory>().is_validating;
  if (const auto bar = progress_bar_in(line.rest)) {
    if (bar->done == bar->total && is_validating) {
      line.pause(bar->elapsed, line.time, "evaluation");
    }
    is_validating = bar->done < bar->total;
  }
}

/// `Epoch 0, global step 500: 'val_loss' reached 0.41 (best 0.41), saving model to ...`
void read_checkpoint_verdict(const TrainerLine& line) {
  const auto step = number_after(line.rest, "");
  if (!line.recall<LightningMemory>().has_bar && step > line.memory.step) {
    line.progress({.step = step, .time = line.time});
  }
  if (mentions(line.rest, "saving model to") && line.memory.step) {
    line.checkpoint(line.memory.step, line.time);
  }
}

constexpr auto kLines = std::to_array<LinePattern>({
    {"GPU available: ", "used: ", read_launch},
    {"All distributed processes registered. Starting with", "",
     [](const TrainerLine& line) { line.memory.world_size = number_after(line.rest, ""); }},
    {"Restored all states from the checkpoint", "", read_restored},
    {", global step ", ": '", read_checkpoint_verdict},
    {"`Trainer.fit` stopped:", "", [](const TrainerLine& line) { line.finish_training(); }},
    {"Validation DataLoader ", "%|", read_validation_bar},
    {"Epoch ", "%|", read_bar},
    {"LOCAL_RANK: ", "CUDA_VISIBLE_DEVICES"},
});

}  // namespace

constinit const std::span<const LinePattern> kLightningLines{kLines};

}  // namespace fleetpulse::formats
