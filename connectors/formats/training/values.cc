#include "connectors/formats/training/values.h"

#include <algorithm>
#include <limits>
#include <string>

#include "base/time_parser.h"
#include "connectors/formats/envelope/scan.h"
#include "events/limits.h"

namespace fleetpulse::formats {
namespace {

constexpr std::size_t kDateBytes = 10;
constexpr std::string_view kClock = "99:99:99";

/// `date` as `parse_time` reads it. Hugging Face's examples put the month first.
std::string plain_date(std::string_view date) {
  if (has_shape(date, "99/99/9999")) {
    return std::string{date.substr(6)} + "/" + std::string{date.substr(0, 5)};
  }
  return has_shape(date, "9999-99-99") || has_shape(date, "9999/99/99") ? std::string{date} : "";
}

/// With its fraction and offset.
std::string_view take_clock(std::string_view text) {
  std::string_view after = text.substr(kClock.size());
  if (has_shape(after, ".9") || has_shape(after, ",9")) {
    after.remove_prefix(1);
    take_digits(after);
  }
  for (const std::string_view offset : {"Z", "+99:99", "-99:99", "+9999", "-9999"}) {
    if (has_shape(after, offset)) {
      after.remove_prefix(offset.size());
      break;
    }
  }
  return text.substr(0, text.size() - after.size());
}

/// Removes the whole number that `text` ends with.
std::optional<double> take_last_count(std::string_view& text) {
  const std::string_view digits = text.substr(text.find_last_not_of("0123456789") + 1);
  text.remove_suffix(digits.size());
  return parse_plain<double>(digits);
}

bool take_suffix(std::string_view& text, std::string_view suffix) {
  const bool found = text.ends_with(suffix);
  text.remove_suffix(found ? suffix.size() : 0);
  return found;
}

/// `counts` ends in `| 10/150`, or in `| 10/?` or `10it`, whose total is taken to be infinite.
/// `times` is what follows the bracket after it.
std::optional<ProgressBar> bar_of(std::string_view counts, std::string_view times) {
  std::optional<double> total = std::numeric_limits<double>::infinity();
  const bool is_bare = take_suffix(counts, "it");
  if (!is_bare && !take_suffix(counts, "/?")) {
    total = take_last_count(counts);
    if (!take_suffix(counts, "/")) {
      return std::nullopt;
    }
  }
  const auto done = take_last_count(counts);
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
  return ProgressBar{*done, *total, span_of(seconds)};
}

}  // namespace

std::optional<Time> time_in(std::string_view text, std::string_view zone) {
  for (std::size_t at = text.size(); at-- > kDateBytes + 1;) {
    if (has_shape(text.substr(at), kClock)) {
      if (const std::string date = plain_date(text.substr(at - kDateBytes - 1, kDateBytes));
          !date.empty()) {
        return parse_time(date + " " + std::string{take_clock(text.substr(at))}, zone);
      }
    }
  }
  return std::nullopt;
}

std::optional<double> count_after(std::string_view text, std::string_view label) {
  if (!take_through(text, label)) {
    return std::nullopt;
  }
  take_any(text, " ");
  std::string digits{take_run(text, "0123456789,")};
  std::erase(digits, ',');
  return parse_plain<double>(digits);
}

std::optional<double> member(std::string_view text, std::string_view key) {
  for (std::string_view rest = text; take_through(rest, key);) {
    const std::string_view before = text.substr(0, text.size() - rest.size() - key.size());
    if (!before.empty() && mentions("\"'/", before.substr(before.size() - 1)) &&
        (take_prefix(rest, "\":") || take_prefix(rest, "':"))) {
      take_any(rest, " \"'");
      return parse_plain<double>(take_run(rest, "0123456789.eE+-"));
    }
  }
  return std::nullopt;
}

Duration span_of(double seconds) {
  return seconds > 0 ? from_seconds(std::min(seconds, to_seconds(kMaxSpan))) : Duration::zero();
}

std::optional<ProgressBar> progress_bar_in(std::string_view text) {
  for (std::size_t at = text.rfind(" ["); at != std::string_view::npos; at = text.rfind(" [")) {
    if (const auto bar = bar_of(text.substr(0, at), text.substr(at + 2))) {
      return bar;
    }
    text = text.substr(0, at);
  }
  return std::nullopt;
}

}  // namespace fleetpulse::formats
