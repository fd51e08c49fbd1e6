#include "connectors/formats/training/values.h"

#include <fmt/format.h>

#include <algorithm>
#include <string>

#include "base/time_parser.h"
#include "connectors/formats/scan.h"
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

/// The time of day that `text` begins with, including its fraction and offset.
std::string_view leading_clock(std::string_view text) {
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
        return parse_time(fmt::format("{} {}", date, leading_clock(text.substr(at))), zone);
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

std::optional<double> number_under(std::string_view text, std::string_view key) {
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

Duration clamped_duration(double seconds) {
  return seconds > 0 ? from_seconds(std::min(seconds, to_seconds(kMaxSpan))) : Duration::zero();
}

}  // namespace fleetpulse::formats
