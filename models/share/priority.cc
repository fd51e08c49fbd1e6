#include "models/share/priority.h"

#include <algorithm>
#include <cmath>

#include "base/numbers.h"
#include "models/hardware.h"

namespace fleetpulse::share {
namespace {

constexpr auto kWords = names("lowest", "low", "normal", "high", "highest", "urgent", "critical");
constexpr std::string_view kHigh = "high";

std::optional<double> rank_of_word(std::string_view priority) {
  const auto* const word = std::ranges::find(kWords, fold_case(priority));
  if (word == kWords.end()) {
    return std::nullopt;
  }
  return static_cast<double>(word - std::ranges::find(kWords, "normal"));
}

}  // namespace

std::optional<double> rank_of(std::string_view priority, const ShareSettings& settings) {
  if (const std::vector<std::string>& own = settings.priorities; !own.empty()) {
    const auto found = std::ranges::find(own, priority);
    return found == own.end() ? std::nullopt
                              : std::optional{static_cast<double>(found - own.begin())};
  }
  const std::optional<double> number = parse_plain<double>(priority);
  return number && std::isfinite(*number) ? number : rank_of_word(priority);
}

std::optional<std::string> top_priority(std::span<const std::string> seen,
                                        const ShareSettings& settings) {
  const auto rank = [&](const std::string& priority) { return rank_of(priority, settings); };
  const auto top = std::ranges::max_element(seen, {}, rank);
  if (top == seen.end() || !rank(*top)) {
    return std::nullopt;
  }
  if (!settings.priorities.empty()) {
    return settings.priorities.back();
  }
  const std::optional<double> word = rank_of_word(*top);
  return word && word < rank_of_word(kHigh) ? std::string{kHigh} : *top;
}

}  // namespace fleetpulse::share
