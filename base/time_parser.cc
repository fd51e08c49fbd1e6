#include "base/time_parser.h"

#include <absl/strings/ascii.h>

#include <cmath>
#include <string>

#include "base/numbers.h"
#include "base/text.h"
#include "base/time_zone.h"

namespace fleetpulse {
namespace {

using std::chrono::hours;
using std::chrono::minutes;
using std::chrono::seconds;

// A Unix time is read in the next smaller unit once it would otherwise be past the year 5000.
constexpr std::int64_t kLeastMilliseconds = 100'000'000'000;
constexpr std::int64_t kLeastMicroseconds = kLeastMilliseconds * 1000;
constexpr std::int64_t kLeastNanoseconds = kLeastMicroseconds * 1000;
constexpr double kMostNanoseconds = 9e18;

std::optional<Time> if_plausible(Duration since_epoch) {
  const Time time{since_epoch};
  return time >= kEarliestTime ? std::optional{time} : std::nullopt;
}

std::optional<Time> from_whole_unix_time(std::int64_t count) {
  if (count < kLeastMilliseconds) {
    return if_plausible(seconds{std::max<std::int64_t>(count, 0)});
  }
  if (count < kLeastMicroseconds) {
    return if_plausible(Duration{count});
  }
  return if_plausible(Duration{count / (count < kLeastNanoseconds ? 1000 : 1'000'000)});
}

/// Reads a timestamp from left to right. A part that is missing or out of range spoils the whole.
class TimestampScanner {
 public:
  explicit TimestampScanner(std::string_view text) : rest_{text} {}

  std::chrono::sys_days date() {
    const int year = number(4, 4, 9999);
    const std::string_view separator = rest_.starts_with('/') ? "/" : "-";
    expect(separator);
    const unsigned month = number(1, 2, 12);
    expect(separator);
    const std::chrono::year_month_day date{std::chrono::year{year}, std::chrono::month{month},
                                           std::chrono::day(number(1, 2, 31))};
    valid_ = valid_ && date.ok();
    return date;
  }

  Duration time_of_day() {
    if (!skip("t") && !skip(" ")) {
      return {};
    }
    Duration time = hours{number(1, 2, 23)};
    expect(":");
    time += minutes{number(2, 2, 59)};
    if (skip(":")) {
      time += seconds{number(2, 2, 60)};
      time += fraction();
    }
    return time;
  }

  std::optional<Duration> utc_offset() {
    skip(" ");
    const bool names_utc = skip("z") || skip("utc") || skip("gmt");
    const bool west = skip("-");
    if (!west && !skip("+")) {
      return names_utc ? std::optional{Duration{}} : std::nullopt;
    }
    Duration offset = hours{number(2, 2, 23)};
    if (skip(":") || !rest_.empty()) {
      offset += minutes{number(2, 2, 59)};
    }
    return west ? -offset : offset;
  }

  bool read_everything() const { return valid_ && rest_.empty(); }

 private:
  bool skip(std::string_view lower_case) {
    for (std::size_t index = 0; index < lower_case.size(); ++index) {
      if (index == rest_.size() || absl::ascii_tolower(rest_[index]) != lower_case[index]) {
        return false;
      }
    }
    rest_.remove_prefix(lower_case.size());
    return true;
  }

  void expect(std::string_view text) { valid_ = skip(text) && valid_; }

  int number(std::size_t least_digits, std::size_t most_digits, int greatest) {
    int value = 0;
    std::size_t digits = 0;
    for (; digits < most_digits && digits < rest_.size() && is_digit(rest_[digits]); ++digits) {
      value = value * 10 + (rest_[digits] - '0');
    }
    rest_.remove_prefix(digits);
    valid_ = valid_ && digits >= least_digits && value <= greatest;
    return value;
  }

  Duration fraction() {
    if (!skip(".") && !skip(",")) {
      return {};
    }
    int milliseconds = 100 * number(1, 1, 9);
    for (int weight = 10; !rest_.empty() && is_digit(rest_[0]); weight /= 10) {
      milliseconds += weight * number(1, 1, 9);
    }
    return Duration{milliseconds};
  }

  std::string_view rest_;
  bool valid_ = true;
};

// Abseil's parser tries one layout at a time, and takes longer than reading the rest of an event.
std::optional<Time> parse_timestamp(std::string_view text, std::string_view zone) {
  TimestampScanner scanner{text};
  Time wall_clock = scanner.date();
  wall_clock += scanner.time_of_day();
  const auto offset = scanner.utc_offset();
  if (!scanner.read_everything()) {
    return std::nullopt;
  }
  return offset ? wall_clock - *offset : from_wall_clock(wall_clock, zone);
}

}  // namespace

std::optional<Time> parse_time(std::string_view text, std::string_view zone) {
  text = trim(text);
  if (text.size() > 4 && (text[4] == '-' || text[4] == '/')) {
    return parse_timestamp(text, zone);
  }
  if (const auto whole = parse_plain<std::int64_t>(text)) {
    return from_whole_unix_time(*whole);
  }
  const auto number = parse_plain<double>(text);
  return number ? from_unix_time(*number) : std::nullopt;
}

std::optional<Time> from_unix_time(double number) {
  if (std::isnan(number) || number <= 0 || number > kMostNanoseconds) {
    return std::nullopt;
  }
  if (number >= static_cast<double>(kLeastMilliseconds)) {
    return from_whole_unix_time(static_cast<std::int64_t>(number));
  }
  // Rounding to microseconds first undoes the error of holding decimal fractions in binary.
  return if_plausible(Duration{std::llround(number * 1e6) / 1000});
}

bool is_time_zone(std::string_view zone) {
  return !zone.empty() && from_wall_clock(Time{}, zone);
}

std::string unknown_zone_complaint(std::string_view zone) {
  return "is " + quote(zone) +
         ", which is not in the time zone database (package tzdata); write a name such as "
         "Europe/Berlin";
}

}  // namespace fleetpulse
