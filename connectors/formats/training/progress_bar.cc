#include "connectors/formats/training/progress_bar.h"

#include <algorithm>
#include <limits>

#include "connectors/formats/scan.h"
#include "connectors/formats/training/values.h"

namespace fleetpulse::formats {
namespace {

/// `counts` ends in `| 10/150`, or in `| 10/?` or `10it`, whose total is taken to be infinite.
/// `times` is what follows the bracket after it.
std::optional<ProgressBar> bar_of(std::string_view counts, std::string_view times) {
  std::optional<double> total = std::numeric_limits<double>::infinity();
  const bool is_bare = take_suffix(counts, "it");
  if (!is_bare && !take_suffix(counts, "/?")) {
    total = parse_plain<double>(take_last_digits(counts));
    if (!take_suffix(counts, "/")) {
      return std::nullopt;
    }
  }
  const auto done = parse_plain<double>(take_last_digits(counts));
  if (!done || !total || !counts.ends_with(is_bare ? " " : "| ")) {
    return std::nullopt;
  }
  double seconds = 0;
  do {
    seconds = 60 * seconds + static_cast<double>(take_count(times).value_or(0));
  } while (take_prefix(times, ":"));
  // Without the mark that ends it, the time may have been cut short.
  if (!times.starts_with(is_bare ? ',' : '<')) {
    return std::nullopt;
  }
  return ProgressBar{*done, *total, clamped_duration(seconds)};
}

}  // namespace

std::optional<ProgressBar> progress_bar_in(std::string_view text) {
  for (std::size_t at = text.rfind(" ["); at != std::string_view::npos; at = text.rfind(" [")) {
    if (const auto bar = bar_of(text.substr(0, at), text.substr(at + 2))) {
      return bar;
    }
    text = text.substr(0, at);
  }
  return std::nullopt;
}

void BarClock::advance(const TrainerLine& line, const ProgressBar& bar, double step) {
  const std::optional<Time> clock = line.memory.clock;
  if (!began_ && clock) {
    began_ = clock;
  }
  // A bar shows whole seconds, and may be redrawn ten times in each.
  if (step <= line.memory.step || (elapsed_ == bar.elapsed && bar.done < bar.total)) {
    return;
  }
  elapsed_ = bar.elapsed;
  if (began_ && clock) {
    began_ = std::max(*began_, *clock - bar.elapsed);  // A later date moves the bar's start on.
  }
  line.progress({.step = step, .time = line.time || !began_ ? line.time : *began_ + bar.elapsed});
}

}  // namespace fleetpulse::formats
