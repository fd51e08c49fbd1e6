#pragma once

#include <optional>

#include "connectors/formats/training/trainer_line.h"

namespace fleetpulse::formats {

/// tqdm's ` 42%|████      | 420/1000 [26:57<37:13,  3.85s/it]`.
struct ProgressBar {
  double done = 0;
  double total = 0;
  Duration elapsed{0};
};

/// The last bar in `text`.
std::optional<ProgressBar> progress_bar_in(std::string_view text);

/// Turns the redraws of one progress bar into progress events. A bar shows only how long it has
/// run, so an undated bar is taken to have begun at the last date before it.
class BarClock {
 public:
  /// Sends that `step` steps are done, if `bar` shows a new step at a new time.
  void advance(const TrainerLine& line, const ProgressBar& bar, double step);

 private:
  std::optional<Time> began_;
  std::optional<Duration> elapsed_;  ///< At the last step that was sent.
};

}  // namespace fleetpulse::formats
