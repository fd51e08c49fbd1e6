#include "connectors/formats/power/names.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>

#include <algorithm>
#include <array>

#include "base/enum_names.h"
#include "base/numbers.h"
#include "base/text.h"

namespace fleetpulse::formats {
namespace {

constexpr auto kNowhere = std::string_view::npos;

struct Unit {
  const char* name;
  double watts;
};
constexpr std::array<Unit, 9> kUnits{{{"w", 1},
                                      {"watt", 1},
                                      {"watts", 1},
                                      {"kw", 1e3},
                                      {"kilowatt", 1e3},
                                      {"kilowatts", 1e3},
                                      {"mw", 1e6},
                                      {"megawatt", 1e6},
                                      {"megawatts", 1e6}}};

/// The last two are the full-width brackets of East Asian keyboards.
constexpr std::array<std::pair<std::string_view, std::string_view>, 4> kBrackets{
    {{"(", ")"}, {"[", "]"}, {"\uFF08", "\uFF09"}, {"\uFF3B", "\uFF3D"}}};

constexpr auto kOtherQuantities =
    names("phase", "l1", "l2", "l3", "limit", "cap", "capacity", "budget", "rated", "rating",
          "setpoint", "threshold", "headroom", "available", "min", "minimum", "max", "maximum",
          "peak", "reactive", "apparent");

constexpr auto kAllPhases = names("", "total", "all", "sum");

constexpr std::array kMarkersOf16Bits{0x1p15 - 1, 0x1p15, 0x1p16 - 1};
constexpr std::array kWiderMarkers{0x1p31 - 1, 0x1p31, 0x1p32 - 1, 0x1p47 - 1, 0x1p47, 0x1p48 - 1};

}  // namespace

std::vector<std::string> words_of(std::string_view name) {
  std::vector<std::string> words;
  std::size_t length = 0;
  char previous = '\0';
  for (const char byte : name) {
    // The hump of `kW` begins no word.
    const bool hump = length > 1 && absl::ascii_islower(previous) && absl::ascii_isupper(byte);
    const bool in_word = absl::ascii_isalnum(byte) || !absl::ascii_isascii(byte);
    length = in_word ? (hump ? 1 : length + 1) : 0;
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
  const auto* found = std::ranges::find_if(kUnits, [&](const Unit& each) {
    return absl::EqualsIgnoreCase({unit.data(), unit.size()}, each.name);
  });
  return found == kUnits.end() || unit == "mW" ? std::nullopt : std::optional{found->watts};
}

NameWithUnit split_unit(std::string_view name) {
  for (const auto& [open, close] : kBrackets) {
    if (const std::size_t at = name.ends_with(close) ? name.rfind(open) : kNowhere;
        at != kNowhere) {
      const std::string_view inner = name.substr(at + open.size());
      return {trim(name.substr(0, at)), trim(inner.substr(0, inner.size() - close.size()))};
    }
  }
  constexpr std::string_view kGaps = " _-/.,";
  const std::size_t gap = name.find_last_of(kGaps);
  const std::string_view last = gap == kNowhere ? name : name.substr(gap + 1);
  if (!watts_per(last)) {
    return {name};
  }
  const std::string_view rest = name.substr(0, name.size() - last.size());
  return {rest.substr(0, rest.find_last_not_of(kGaps) + 1), last};
}

std::optional<SeriesName> parse_series_name(std::string_view name, std::string_view board_label) {
  if (!name.ends_with('}') || name.find("=\"") == kNowhere || name.find('{') == kNowhere) {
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
  return std::ranges::count(kAllPhases, absl::AsciiStrToLower(std::string{phase})) > 0;
}

bool names_a_load(std::string_view name) {
  return (watts_per(split_unit(name).unit) ||
          absl::EndsWithIgnoreCase({name.data(), name.size()}, "power")) &&
         !is_beside_the_load(name);
}

bool is_beside_the_load(std::string_view name) {
  return std::ranges::any_of(words_of(name), [](const std::string& word) {
    return std::ranges::count(kOtherQuantities, word) > 0;
  });
}

bool is_no_data_marker(double reading, double watts_per_unit) {
  // 65,535 W is a load like any other, but no switchboard draws exactly as many kW.
  return (watts_per_unit > 1 && std::ranges::count(kMarkersOf16Bits, reading) > 0) ||
         std::ranges::count(kWiderMarkers, reading) > 0 ||
         std::ranges::count(kWiderMarkers, rescale(reading, watts_per_unit)) > 0;
}

}  // namespace fleetpulse::formats
