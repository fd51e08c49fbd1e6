#include "connectors/formats/csv/headings.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <map>

#include "base/numbers.h"
#include "base/text.h"
#include "connectors/formats/power/names.h"
#include "connectors/formats/scan.h"

namespace fleetpulse::formats {
namespace {

using enum Field;

/// Units that a time column may state and that change nothing: a Unix time's size gives its unit.
constexpr auto kHarmlessToTimes = names("s", "ms", "us", "ns", "unix", "epoch", "local");

/// `field`, unless the heading's unit shows a load, as in `Board (kW)` and `GPUs (kW)`.
std::optional<Field> unless_load(std::optional<Field> field, std::string_view unit) {
  return field && watts_per(unit) && !is_power_field(*field) ? std::nullopt : field;
}

std::optional<Field> field_spelled(std::string_view name) {
  static const auto fields = [] {
    std::map<std::string, Field> all;
    for (const Field field : all_values<Field>()) {
      all.emplace(fold_heading(name_of(field)), field);
    }
    return all;
  }();
  const auto found = fields.find(fold_heading(name));
  return found == fields.end() ? std::nullopt : std::optional{found->second};
}

}  // namespace

std::string fold_heading(std::string_view heading) {
  std::string folded;
  for (const char byte : heading) {
    if (std::string_view{" _-#/"}.find(byte) == std::string_view::npos) {
      folded += absl::ascii_tolower(byte);
    }
  }
  return folded;
}

bool is_time_field(Field field) {
  return field == kTime || field == kStarted || field == kSubmitted;
}

bool is_in_seconds(Field field) {
  return name_of(field).ends_with("_s");
}

bool is_power_field(Field field) {
  return field == kWatts || field == kLimitWatts;
}

std::optional<Field> field_headed(std::string_view heading) {
  if (const auto field = field_spelled(heading)) {
    return field;
  }
  const auto [name, unit] = split_unit(heading);
  if (unit.empty()) {
    return std::nullopt;
  }
  const auto in_seconds = field_spelled(std::string{name} + "_s");
  return in_seconds && is_in_seconds(*in_seconds) ? in_seconds
                                                  : unless_load(field_spelled(name), unit);
}

std::optional<Field> field_meant_by(std::string_view heading) {
  static constexpr WordTable<Field> kSynonyms{
      {"timestamp", kTime},    {"datetime", kTime},     {"end", kTime},
      {"endtime", kTime},      {"ended", kTime},        {"start", kStarted},
      {"starttime", kStarted}, {"submit", kSubmitted},  {"submittime", kSubmitted},
      {"jobid", kJob},         {"switchboard", kBoard}, {"meter", kBoard},
      {"series", kBoard},      {"power", kWatts},       {"activepower", kWatts},
      {"load", kWatts},        {"limit", kLimitWatts},  {"powerlimit", kLimitWatts}};
  const auto [name, unit] = split_unit(heading);
  return name.empty() && watts_per(unit)
             ? kWatts
             : unless_load(look_up(kSynonyms, fold_heading(name)), unit);
}

std::optional<double> seconds_per(std::string_view unit) {
  static constexpr WordTable<double> kSeconds{
      {"ns", 1e-9},   {"us", 1e-6},    {"ms", 1e-3}, {"s", 1},        {"sec", 1},  {"secs", 1},
      {"seconds", 1}, {"min", 60},     {"mins", 60}, {"minutes", 60}, {"h", 3600}, {"hr", 3600},
      {"hrs", 3600},  {"hours", 3600}, {"d", 86400}, {"days", 86400}};
  return look_up(kSeconds, fold_heading(unit));
}

std::optional<double> factor_of(std::string_view unit, Field field) {
  if (is_power_field(field)) {
    return watts_per(unit);
  }
  return is_in_seconds(field) ? seconds_per(unit) : std::nullopt;
}

bool assign(CsvColumn& column, Field field, std::string_view time_zone) {
  column.field = field;
  const std::string_view unit = split_unit(column.heading).unit;
  if (is_time_field(field)) {
    const std::string folded = fold_heading(unit);
    column.in_utc = folded == "utc" || folded == "gmt";
    return unit.empty() || column.in_utc || unit == time_zone ||
           is_one_of(folded, kHarmlessToTimes);
  }
  column.factor = factor_of(unit, field);
  if (unit.empty() && is_power_field(field) && field_headed(column.heading) == field) {
    column.factor = 1;  // As in `limitWatts`.
  }
  return unit.empty() || column.factor;
}

std::string_view take_unit(std::string_view& cell) {
  std::size_t length = cell.size();
  while (length > 0 && absl::ascii_isalpha(cell[length - 1])) {
    --length;
  }
  const std::string_view unit = cell.substr(length);
  cell = trim(cell.substr(0, length));
  return unit;
}

bool is_total(std::string_view cell) {
  constexpr auto kWords = names("total", "totals", "grand total", "subtotal", "sum");
  return std::ranges::any_of(kWords, [&](std::string_view word) {
    return std::ranges::equal(cell, word, {}, absl::ascii_tolower);
  });
}

bool is_gap(std::string_view cell) {
  return cell.empty() || cell == "-" || is_null_marker(cell);
}

}  // namespace fleetpulse::formats
