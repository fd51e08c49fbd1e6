#include "connectors/formats/training/values.h"

#include <algorithm>
#include <string>

#include "connectors/formats/envelope/scan.h"
#include "connectors/formats/limits.h"
#include "connectors/formats/time_parser.h"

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
  const std::size_t at = text.rfind("%|");
  if (at == std::string_view::npos) {
    return std::nullopt;
  }
  text.remove_prefix(at + 2);
  take_until(text, '|');
  const auto done = take_count(text);
  const auto total = take_prefix(text, "/") ? take_count(text) : std::nullopt;
  if (!done || !total || !take_prefix(text, " [")) {
    return std::nullopt;
  }
  double seconds = 0;
  do {
    seconds = 60 * seconds + static_cast<double>(take_count(text).value_or(0));
  } while (take_prefix(text, ":"));
  // Without its `<`, the time may have been cut short.
  if (!text.starts_with('<')) {
    return std::nullopt;
  }
  return ProgressBar{static_cast<double>(*done), static_cast<double>(*total), span_of(seconds)};
}

}  // namespace fleetpulse::formats
