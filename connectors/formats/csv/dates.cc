#include "connectors/formats/csv/dates.h"

#include <absl/strings/str_replace.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <span>

#include "base/numbers.h"
#include "base/text.h"
#include "connectors/formats/scan.h"
#include "events/limits.h"

namespace fleetpulse::formats {

/// Three parts in the order that they were written, and what follows them.
struct WrittenDate {
  struct Part {
    unsigned value = 0;
    std::size_t digits = 0;  ///< 0 for the name of a month.
  };
  std::array<Part, 3> parts;
  std::string_view clock;
};

namespace {

using std::chrono::year_month_day;
using Part = WrittenDate::Part;
using enum DateOrder;

constexpr std::size_t kMaxDateBytes = 80;
constexpr std::size_t kYearDigits = 4;
constexpr std::size_t kCompactDigits = 8;
constexpr unsigned kFirstYearOfThe1900s = 90;
constexpr auto kMonths = names("january", "february", "march", "april", "may", "june", "july",
                               "august", "september", "october", "november", "december");
constexpr auto kWeekdays =
    names("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday");

/// Day 0 of spreadsheets' serial numbers, which have five digits from 1927 to 2173.
constexpr std::chrono::sys_days kSerialEpoch{std::chrono::year{1899} / 12 / 30};
constexpr std::size_t kSerialDigits = 5;
/// With fewer decimals, a serial number's milliseconds are only rounding.
constexpr std::size_t kMillisecondDecimals = 9;

/// Takes one of `words`, or at least three letters of it. Returns its position from 1, or else 0.
unsigned take_name(std::string_view& rest, std::span<const std::string_view> words) {
  std::string_view after = rest;
  const std::string written =
      lower_case(take_run(after, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"));
  const auto found = std::ranges::find_if(words, [&](std::string_view word) {
    return written.size() >= 3 && word.starts_with(written);
  });
  if (found == words.end()) {
    return 0;
  }
  rest = after;
  return found - words.begin() + 1;
}

Part number_part(std::string_view digits) {
  return {parse_plain<unsigned>(digits).value_or(0), digits.size()};
}

std::optional<WrittenDate> split_date(std::string_view rest) {
  if (rest.size() > kMaxDateBytes) {
    return std::nullopt;
  }
  if (take_name(rest, kWeekdays) != 0) {
    take_any(rest, "., ");
  }
  WrittenDate date;
  for (Part& part : date.parts) {
    if (&part != date.parts.data()) {
      take_any(rest, "/.-, ");
    }
    const std::string_view digits = take_digits(rest);
    if (digits.size() == kCompactDigits && &part == date.parts.data()) {
      return WrittenDate{{number_part(digits.substr(0, 4)), number_part(digits.substr(4, 2)),
                          number_part(digits.substr(6))},
                         rest};
    }
    part = digits.empty() ? Part{take_name(rest, kMonths)} : number_part(digits);
    if ((part.value == 0 && part.digits != 2) || part.digits == 3 || part.digits > kYearDigits) {
      return std::nullopt;
    }
  }
  // `1 Mar 10:00` has three parts, but no year.
  if (rest.starts_with(':')) {
    return std::nullopt;
  }
  date.clock = rest;
  return date;
}

std::optional<year_month_day> arrange(const WrittenDate& date, DateOrder order) {
  const auto& [first, second, third] = date.parts;
  const Part year = order == kYearMonthDay ? first : third;
  const Part month = order == kMonthDayYear ? first : second;
  const Part day = order == kYearMonthDay ? third : (order == kDayMonthYear ? first : second);
  if (year.digits < 2 || month.digits > 2 || day.digits == 0 || day.digits > 2) {
    return std::nullopt;
  }
  const unsigned century = year.value < kFirstYearOfThe1900s ? 2000 : 1900;
  const year_month_day arranged{
      std::chrono::year{static_cast<int>(year.value + (year.digits == 2 ? century : 0))},
      std::chrono::month{month.value}, std::chrono::day{day.value}};
  return arranged.ok() ? std::optional{arranged} : std::nullopt;
}

/// Puts ` 2:30 PM` or ` 2 p.m.` on the 24-hour clock. Anything else is for `parse_time` to judge.
std::string rewrite_clock(std::string_view written) {
  constexpr unsigned kNoon = 12;
  const std::string plain = absl::StrReplaceAll(
      lower_case(written), {{"\u202F", " "}, {"\u00A0", " "}, {"a.m.", "am"}, {"p.m.", "pm"}});
  std::string_view clock = plain;
  take_any(clock, "t, ");
  std::string_view rest = clock;
  const unsigned hour = number_part(take_digits(rest)).value;
  const std::string_view minutes = take_run(rest, "0123456789:.");
  take_any(rest, " ");
  const bool afternoon = rest.starts_with("pm");
  if (hour < 1 || hour > kNoon || (!take_prefix(rest, "am") && !take_prefix(rest, "pm"))) {
    return clock.empty() ? "" : " " + std::string{clock};
  }
  return fmt::format(" {}{}{}", hour % kNoon + (afternoon ? kNoon : 0),
                     minutes.empty() ? ":00" : minutes, rest);
}

/// A spreadsheet's serial day number as RFC 3339, without an offset: spreadsheets know no zones.
std::optional<std::string> rewrite_serial(std::string_view text) {
  std::string_view fraction = text;
  const std::string_view whole = take_digits(fraction);
  if (whole.size() != kSerialDigits ||
      (!fraction.empty() && !take_prefix(fraction, ".") && !take_prefix(fraction, ",")) ||
      !std::ranges::all_of(fraction, is_digit)) {
    return std::nullopt;
  }
  const double part_of_day = parse_plain<double>("0." + std::string{fraction}).value_or(0);
  const double seconds = part_of_day * to_seconds(kDay);
  const Time time =
      kSerialEpoch + number_part(whole).value * kDay +
      from_seconds(fraction.size() < kMillisecondDecimals ? std::round(seconds) : seconds);
  if (time < kEarliestTime) {
    return std::nullopt;
  }
  std::string rewritten = format_time(time);
  rewritten.pop_back();
  return rewritten;
}

/// A quick test for RFC 3339 and Unix times, which need no rewriting.
bool is_plain(std::string_view text) {
  constexpr std::size_t kClockBegins = 10;
  if (text.size() > kClockBegins && text[kYearDigits] == '-' && is_digit(text[kYearDigits + 1])) {
    return text.find_first_of("mM") == std::string_view::npos && text[kClockBegins] != ',' &&
           is_digit(text[0]) && is_digit(text[1]) && is_digit(text[2]);
  }
  return take_digits(text).size() > kCompactDigits;
}

}  // namespace

bool begins_with_date(std::string_view text) {
  return is_plain(text) || split_date(text);
}

DateReader::DateReader(std::optional<DateOrder> order, Time now)
    : orders_{order ? Orders{}.set(static_cast<std::size_t>(*order)) : Orders{}.set()},
      is_configured_{order.has_value()},
      this_year_{year_month_day{std::chrono::floor<std::chrono::days>(now + kDay)}.year()} {}

DateReader::Verdict DateReader::read(std::string_view text, std::string& rewritten) {
  if (is_plain(text)) {
    return Verdict::kUnchanged;
  }
  if (auto serial = rewrite_serial(text)) {
    rewritten = std::move(*serial);
    return Verdict::kSerial;
  }
  const auto date = split_date(text);
  if (!date) {
    return Verdict::kUnchanged;
  }
  year_month_day settled{};
  const Verdict verdict = settle(*date, settled);
  if (verdict == Verdict::kRewritten) {
    const std::string midnight = format_time(std::chrono::sys_days{settled});
    rewritten = midnight.substr(0, midnight.find('T')) + rewrite_clock(date->clock);
  }
  return verdict;
}

DateReader::Verdict DateReader::settle(const WrittenDate& date, year_month_day& settled) {
  const auto& [first, second, third] = date.parts;
  // A date with a four-digit year first, or a month's name, says nothing of the table's order.
  if (first.digits == kYearDigits || first.digits == 0 || second.digits == 0) {
    const bool year_first = first.digits == kYearDigits ||
                            (first.digits == 2 && third.digits <= 2 && orders_ == Orders{1});
    const auto only = arrange(
        date, year_first ? kYearMonthDay : (first.digits == 0 ? kMonthDayYear : kDayMonthYear));
    settled = only.value_or(settled);
    return only ? Verdict::kRewritten : Verdict::kUnchanged;
  }

  Orders possible;
  bool agree = true;
  for (const DateOrder order : {kYearMonthDay, kDayMonthYear, kMonthDayYear}) {
    const auto index = static_cast<std::size_t>(order);
    const auto reading = arrange(date, order);
    possible[index] = reading && (order != kYearMonthDay || reading->year() <= this_year_);
    if (possible[index] && orders_[index]) {
      agree = agree && (!settled.ok() || settled == *reading);
      settled = *reading;
    }
  }
  if ((possible & orders_).none()) {
    is_mixed_ = is_mixed_ || (possible.any() && !is_configured_);
    return Verdict::kImpossible;
  }
  orders_ &= possible;
  const bool doubtful = is_mixed_ && possible != orders_ && first.value != second.value;
  return agree && !doubtful ? Verdict::kRewritten : Verdict::kAmbiguous;
}

}  // namespace fleetpulse::formats
