#include "connectors/formats/envelope/log_time.h"

#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include <algorithm>
#include <string>

#include "base/enum_names.h"
#include "base/time_parser.h"
#include "connectors/formats/scan.h"

namespace fleetpulse::formats {
namespace {

constexpr int kMostYearsBetweenLeapDays = 8;

/// Each month as glibc abbreviates it in the languages of Europe and in Turkish.
constexpr auto kMonths = names(
    "jan jän janv ene gen tammi sty led янв січ oca", "feb févr fév fev helmi lut úno фев лют Şub",
    "mar mär mrz mars mrt maalis bře мар бер", "apr avr avril abr april huhti kwi dub апр кві nis",
    "may mai mag mei maj touko kvě мая май тра", "jun juin giu juni kesä cze čen июн чер haz",
    "jul juil lug juli heinä lip čec июл лип tem", "aug août ago elo sie srp авг сер ağu",
    "sep sept set syys wrz zář сен вер eyl", "oct okt ott out loka paź říj окт жов eki",
    "nov marras lis ноя лис kas", "dec dez déc dic des joulu gru pro дек гру ara");

/// `CST` and `IST` are left out, because each names several zones.
constexpr WordTable<std::string_view> kZoneOffsets{
    {"UTC", "+00"},  {"GMT", "+00"},  {"WET", "+00"},  {"WEST", "+01"}, {"BST", "+01"},
    {"CET", "+01"},  {"CEST", "+02"}, {"EET", "+02"},  {"EEST", "+03"}, {"MSK", "+03"},
    {"HKT", "+08"},  {"AWST", "+08"}, {"JST", "+09"},  {"KST", "+09"},  {"AEST", "+10"},
    {"AEDT", "+11"}, {"NZST", "+12"}, {"NZDT", "+13"}, {"EDT", "-04"},  {"EST", "-05"},
    {"CDT", "-05"},  {"MDT", "-06"},  {"MST", "-07"},  {"PDT", "-07"},  {"PST", "-08"},
};

/// The offset to write after a time in the zone abbreviated `word`; empty if it is not known.
std::string_view offset_of(std::string_view word) {
  const bool is_offset = word.starts_with('+') || word.starts_with('-');
  return is_offset ? word : look_up(kZoneOffsets, word).value_or("");
}

}  // namespace

std::optional<int> month_named(std::string_view word) {
  if (word.ends_with("月") || word.ends_with("월")) {
    const auto number = take_count(word);
    return number >= 1 && number <= 12 ? std::optional{static_cast<int>(*number)} : std::nullopt;
  }
  take_suffix(word, ".");
  // Nearly every log is in English, so the English spellings, first in each list, are tried first.
  for (const bool is_english : {true, false}) {
    for (std::size_t index = 0; index < kMonths.size(); ++index) {
      std::string_view spellings = is_english ? kMonths[index].substr(0, 3) : kMonths[index];
      while (!spellings.empty()) {
        if (std::ranges::equal(take_word(spellings), word, {}, {}, absl::ascii_tolower)) {
          return static_cast<int>(index) + 1;
        }
      }
    }
  }
  return std::nullopt;
}

bool is_zone_abbreviation(std::string_view word) {
  return has_shape(word, "+99") || has_shape(word, "-99") ||
         (word.size() >= 3 && word.size() <= 5 && std::ranges::all_of(word, absl::ascii_isupper));
}

std::optional<Time> read_log_time(std::string_view written, std::string_view zone, Time latest,
                                  std::string_view zone_hint) {
  std::string_view rest = written;
  const std::string_view first = take_word(rest);
  const auto month = month_named(first);
  if (!month) {
    const std::string_view clock = take_word(rest);
    return rest.empty() ? parse_time(written, zone)
                        : parse_time(fmt::format("{} {}{}", first, clock, offset_of(rest)), zone);
  }
  const std::string_view day = take_word(rest);
  const std::string_view clock = take_word(rest);
  const std::string after_year =
      fmt::format("-{}-{} {}{}", *month, day, clock, offset_of(zone_hint));
  if (!rest.empty()) {
    return parse_time(std::string{rest} + after_year, zone);
  }
  // A zone east of Greenwich may be in the next year already.
  const std::chrono::year_month_day date{std::chrono::floor<std::chrono::days>(latest + kDay)};
  for (int back = 0; back <= kMostYearsBetweenLeapDays; ++back) {
    const auto time =
        parse_time(std::to_string(static_cast<int>(date.year()) - back) + after_year, zone);
    if (time && *time <= latest) {
      return time;
    }
  }
  return std::nullopt;
}

}  // namespace fleetpulse::formats
