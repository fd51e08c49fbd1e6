#include "connectors/formats/power/names.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>

#include <algorithm>
#include <array>

#include "base/enum_names.h"
#include "base/numbers.h"
#include "base/text.h"
#include "connectors/formats/scan.h"

namespace fleetpulse::formats {
namespace {

constexpr WordTable<double> kWattsByUnit{{"w", 1},    {"watt", 1},       {"watts", 1},
                                         {"kw", 1e3}, {"kilowatt", 1e3}, {"kilowatts", 1e3},
                                         {"mw", 1e6}, {"megawatt", 1e6}, {"megawatts", 1e6}};

/// The last two are the full-width brackets of East Asian keyboards.
constexpr WordTable<std::string_view> kBrackets{
    {"(", ")"}, {"[", "]"}, {"\uFF08", "\uFF09"}, {"\uFF3B", "\uFF3D"}};

constexpr auto kOtherQuantities =
    names("phase", "l1", "l2", "l3", "limit", "cap", "capacity", "budget", "rated", "rating",
          "setpoint", "threshold", "headroom", "available", "min", "minimum", "max", "maximum",
          "peak", "reactive", "apparent");

constexpr std::array kMarkersOf16Bits{0x1p15 - 1, 0x1p15, 0x1p16 - 1};
constexpr std::array kWiderMarkers{0x1p31 - 1, 0x1p31, 0x1p32 - 1, 0x1p47 - 1, 0x1p47, 0x1p48 - 1};

}  // namespace

std::vector<std::string> words_of(std::string_view name) {
  std::vector<std::string> words;
  std::size_t length = 0;
  char previous = '\0';
  for (const char byte : name) {
    // A capital begins a word, as in `ActivePower`, but not as the second letter of `kW`.
    const bool begins_word =
        length > 1 && absl::ascii_islower(previous) && absl::ascii_isupper(byte);
    const bool in_word = absl::ascii_isalnum(byte) || !absl::ascii_isascii(byte);
    length = in_word ? (begins_word ? 1 : length + 1) : 0;
    if (length == 1) {
      words.emplace_back();
    }
    if (in_word) {
      words.back() += absl::ascii_tolower(byte);
    }
    previous = byte;
  }
  return words;
}

std::optional<double> watts_per(std::string_view unit) {
  return unit == "mW" ? std::nullopt : look_up(kWattsByUnit, lower_case(unit));
}

NameWithUnit split_unit(std::string_view name) {
  for (const auto& [open, close] : kBrackets) {
    if (std::string_view rest = name; take_suffix(rest, close) && mentions(rest, open)) {
      const std::size_t at = rest.rfind(open);
      return {trim(rest.substr(0, at)), trim(rest.substr(at + open.size()))};
    }
  }
  constexpr std::string_view kGaps = " _-/.,";
  const std::string_view last = name.substr(name.find_last_of(kGaps) + 1);
  if (!watts_per(last)) {
    return {name};
  }
  const std::string_view rest = name.substr(0, name.size() - last.size());
  return {rest.substr(0, rest.find_last_not_of(kGaps) + 1), last};
}

std::optional<SeriesName> parse_series_name(std::string_view name, std::string_view board_label) {
  if (!name.ends_with('}') || !mentions(name, "=\"") || !mentions(name, "{")) {
    return std::nullopt;
  }
  std::string_view rest = name.substr(0, name.size() - 1);
  std::string_view metric = trim(take_until(rest, '{'));
  SeriesName series{.board = name};
  bool is_named = false;
  for (std::size_t others = 0; !rest.empty();) {
    take_prefix(rest, ",");
    const std::string_view key = trim(take_until(rest, '='));
    take_until(rest, '"');
    const std::string_view value = take_until(rest, '"');
    if (key == "__name__") {
      metric = value;
    } else if (key == "phase") {
      series.could_be_load = series.could_be_load && is_all_phases(value);
    } else if (board_label.empty() ? key == "board" || key == "switchboard" : key == board_label) {
      series.board = value;
      is_named = true;
    } else if (!is_named) {
      series.board = ++others == 1 ? value : name;
    }
  }
  series.unit = watts_per(split_unit(metric).unit) ? split_unit(metric).unit : "";
  series.unit = series.unit == "mw" ? "" : series.unit;
  series.could_be_load = series.could_be_load && (metric.empty() || names_a_load(metric));
  return series;
}

bool is_all_phases(std::string_view phase) {
  return is_one_of(lower_case(phase), {"", "total", "all", "sum"});
}

bool names_a_load(std::string_view name) {
  return (watts_per(split_unit(name).unit) ||
          absl::EndsWithIgnoreCase({name.data(), name.size()}, "power")) &&
         !names_other_quantity(name);
}

bool names_other_quantity(std::string_view name) {
  return has_any_word(name, kOtherQuantities);
}

bool has_any_word(std::string_view name, std::span<const std::string_view> words) {
  return std::ranges::any_of(words_of(name),
                             [&](const auto& word) { return is_one_of(word, words); });
}

bool is_no_data_marker(double reading, double watts_per_unit) {
  // 65,535 W is a plausible load, but no switchboard draws exactly 65,535 kW.
  return (watts_per_unit > 1 && std::ranges::count(kMarkersOf16Bits, reading) > 0) ||
         std::ranges::count(kWiderMarkers, reading) > 0 ||
         std::ranges::count(kWiderMarkers, rescale(reading, watts_per_unit)) > 0;
}

}  // namespace fleetpulse::formats
