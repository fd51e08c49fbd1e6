#include "connectors/formats/envelope/bug_report.h"

#include <fmt/format.h>

#include "connectors/formats/envelope/log_time.h"
#include "connectors/formats/scan.h"

namespace fleetpulse::formats {
namespace {

/// The words of date(1)'s output, whose order depends on the locale.
struct DateWords {
  std::string_view month;
  std::optional<std::int64_t> day;
  std::optional<std::int64_t> year;
  std::string_view clock;
  std::string_view half_day;
  std::string_view zone;

  void add(std::string_view word) {
    if (has_shape(word, "99:99:99")) {
      clock = word;
    } else if (word == "AM" || word == "PM") {
      half_day = word;
    } else if (is_zone_abbreviation(word)) {
      zone = word;
    } else if (month_named(word)) {
      month = word;  // The last such word wins, since `mar` is also Tuesday in some languages.
    } else if (const auto number = take_count(word)) {
      (*number > 31 ? year : day) = number;
    }
  }

  /// The date in a form that `read_log_time` reads.
  std::string to_string() const {
    std::string_view minutes = clock;
    std::int64_t hour = take_count(minutes).value_or(0);
    hour = half_day.empty() ? hour : hour % 12 + (half_day == "PM" ? 12 : 0);
    return fmt::format("{} {} {}{} {}", month, day.value_or(0), hour, minutes, year.value_or(0));
  }
};

}  // namespace

void BugReport::read(std::string_view line, std::string_view default_zone) {
  if (line.starts_with(kFirstLine)) {
    *this = {.has_begun = true};
  } else if (has_begun && !collected && take_prefix(line, "Date: ")) {
    DateWords date;
    while (!line.empty()) {
      date.add(take_word(line));
    }
    zone = date.zone;
    collected = read_log_time(date.to_string(), default_zone, Time{}, zone);
  } else if (has_begun && host.empty() && take_prefix(line, "uname: Linux ")) {
    take_any(line, " ");
    host = line.substr(0, line.find_first_of(" \t"));
  }
}

}  // namespace fleetpulse::formats
