#include "connectors/formats/training/bar_clock.h"

#include <algorithm>

namespace fleetpulse::formats {

void BarClock::advance(const TrainerLine& line, const ProgressBar& bar, double step) {
  const std::optional<Time> clock = line.memory.clock;
  if (!began_ && clock) {
    began_ = clock;
  }
  // A bar may be redrawn ten times in the one second that it can show.
  if (step <= line.memory.step || (elapsed_ == bar.elapsed && bar.done < bar.total)) {
    return;
  }
  elapsed_ = bar.elapsed;
  if (began_ && clock) {
    began_ = std::max(*began_, *clock - bar.elapsed);  // A later date shows that it began later.
  }
  line.progress({.step = step, .time = line.time || !began_ ? line.time : *began_ + bar.elapsed});
}

}  // namespace fleetpulse::formats
