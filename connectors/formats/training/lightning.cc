// PyTorch Lightning's log. Its progress bar counts an epoch's batches, and its other lines count
// optimizer steps. The two differ where gradients accumulate, so a log with a bar goes by the bar.

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "connectors/formats/scan.h"
#include "connectors/formats/training/progress_bar.h"
#include "connectors/formats/training/trainer_line.h"

namespace fleetpulse::formats {
namespace {

/// One pass over one validation dataloader.
struct Validation {
  ProgressBar bar;
  std::optional<Time> time;  ///< Of the bar's line.
  Duration sent{0};          ///< How much of the bar's time has been sent as pauses.
};

struct LightningMemory {
  BarClock bar;
  std::optional<double> epoch;  ///< Absent until there is a training bar.
  double first_step = 0;        ///< Of the epoch.
  double batches = 0;           ///< Done in the epoch.
  std::optional<Validation> validation;
};

/// Each epoch's first step. Kept across restarts, so that a resumed process numbers steps alike.
using FirstSteps = std::map<double, double>;

void read_lightning_launch(const TrainerLine& line) {
  line.launch(0);  // A later "Restored all states" line corrects the step.
  line.kept<LightningMemory>() = {};
}

/// Sends the part of the validation that is not yet a pause.
void send_validation(const TrainerLine& line) {
  auto& validation = line.kept<LightningMemory>().validation;
  if (validation && validation->bar.elapsed > validation->sent) {
    const Duration sent = std::exchange(validation->sent, validation->bar.elapsed);
    line.pause(validation->sent - sent, validation->time, "evaluation");
  }
}

/// Before Lightning 2.0, the training bar goes on to count validation's batches.
bool counts_validation(const ProgressBar& bar, const LightningMemory& state) {
  if (!state.validation) {
    return false;
  }
  const ProgressBar& validated = state.validation->bar;
  return std::isfinite(validated.total) && validated.done < validated.total &&
         bar.done <= state.batches + validated.total;
}

/// An iterable dataset's bar has no total, so its epoch begins where the one before ended.
double first_step_of(const TrainerLine& line, double epoch, const ProgressBar& bar) {
  constexpr std::size_t kMaxEpochs = 1000;
  if (std::isfinite(bar.total)) {
    return epoch * bar.total;
  }
  const auto& state = line.kept<LightningMemory>();
  if (state.epoch == epoch) {
    return state.first_step;
  }
  auto& first_steps = line.kept<FirstSteps>();
  if (first_steps.size() > kMaxEpochs) {
    first_steps.erase(first_steps.begin());
  }
  if (state.epoch) {
    return first_steps[epoch] = state.first_step + state.batches;
  }
  const double restored =
      epoch > 0 && line.memory.launch ? line.memory.launch->step.value_or(0) : 0;
  return first_steps.try_emplace(epoch, std::max(restored - bar.done, 0.)).first->second;
}

/// `Epoch 2:  45%|████▌     | 450/1000 [02:10<02:39,  3.45it/s]`
void read_epoch_bar(const TrainerLine& line) {
  auto& state = line.kept<LightningMemory>();
  const auto epoch = number_after(line.rest, "");
  const auto bar = progress_bar_in(line.rest);
  if (!epoch || !bar || (state.epoch == epoch && counts_validation(*bar, state))) {
    return;
  }
  send_validation(line);
  const double first_step = first_step_of(line, *epoch, *bar);
  const double step = first_step + bar->done;
  if (step < line.memory.step) {
    return;  // The bar is emptied before it gets the next epoch's name.
  }
  if (state.epoch != epoch) {
    state = {.epoch = epoch};
  }
  state.first_step = first_step;
  state.batches = bar->done;
  if (line.memory.launch) {
    line.memory.launch->step.reset();
  }
  state.bar.advance(line, *bar, step);
}

/// A bar with no total does not show its end. The next line of another kind then sends the pause.
void read_validation_bar(const TrainerLine& line) {
  auto& validation = line.kept<LightningMemory>().validation;
  const auto bar = progress_bar_in(line.rest);
  if (!bar || (!validation && bar->done == bar->total)) {
    return;
  }
  if (validation && bar->done < validation->bar.done) {
    send_validation(line);
    validation.reset();
  }
  validation = Validation{*bar, line.time, validation ? validation->sent : Duration::zero()};
  if (bar->done == bar->total) {
    send_validation(line);
    validation.reset();
  }
}

void read_stopped(const TrainerLine& line) {
  send_validation(line);
  line.finish_training();
}

/// `Epoch 0, global step 500: 'val_loss' reached 0.41 (best 0.41), saving model to ...`
void read_checkpoint_verdict(const TrainerLine& line) {
  const auto step = number_after(line.rest, "");
  send_validation(line);
  if (!line.kept<LightningMemory>().epoch && step > line.memory.step) {
    line.progress({.step = step, .time = line.time});
  }
  if (mentions(line.rest, "saving model to") && line.memory.step) {
    line.checkpoint(line.memory.step, line.time);
  }
}

}  // namespace

LinePatterns lightning_lines() {
  return {
      {"GPU available: ", "used: ", read_lightning_launch},
      {"All distributed processes registered. Starting with", "",
       [](const TrainerLine& line) { line.memory.world_size = number_after(line.rest, ""); }},
      {"Restored all states from the checkpoint", "",  // `... at epoch=0-step=500.ckpt`
       [](const TrainerLine& line) {
         line.memory.launch = Launch{number_after(line.rest, "step=")};
       }},
      {", global step ", ": '", read_checkpoint_verdict},
      {"`Trainer.fit` stopped:", "", read_stopped},
      {"Validation DataLoader ", "%|", read_validation_bar},
      {"Validation DataLoader ", "/? [", read_validation_bar},
      {"Validation DataLoader ", "it [", read_validation_bar},
      {"Validating: ", "%|", read_validation_bar},
      {"Validating: ", "it [", read_validation_bar},
      {"Epoch ", "%|", read_epoch_bar},
      {"Epoch ", "/? [", read_epoch_bar},
      {"Epoch ", "it [", read_epoch_bar},
      {"LOCAL_RANK: ", "CUDA_VISIBLE_DEVICES"},
  };
}

}  // namespace fleetpulse::formats
