#include "base/numbers.h"

#include <absl/strings/str_replace.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <string>

#include "base/enum_names.h"
#include "base/text.h"

namespace fleetpulse {
namespace {

constexpr std::size_t kGroupDigits = 3;
constexpr std::size_t kMaxNumberBytes = 64;
constexpr auto kNowhere = std::string_view::npos;

char other_mark(char mark) {
  return mark == '.' ? ',' : '.';
}

/// Whether `digits` is thousands set apart by one kind of mark, such as `12,345,678`.
bool is_grouped(std::string_view digits) {
  const std::size_t lead = digits.find_first_not_of("0123456789");
  if (lead == 0 || lead > kGroupDigits || digits[0] == '0' ||
      (digits.size() - lead) % (kGroupDigits + 1) != 0 ||
      std::string_view{",.' "}.find(digits[lead]) == kNowhere) {
    return false;
  }
  for (std::size_t index = lead; index < digits.size(); ++index) {
    const bool wants_mark = (index - lead) % (kGroupDigits + 1) == 0;
    if (wants_mark ? digits[index] != digits[lead] : !is_digit(digits[index])) {
      return false;
    }
  }
  return true;
}

std::optional<double> read_unsigned(std::string_view text, char decimal_mark) {
  const std::size_t mark = text.find(decimal_mark);
  std::string plain{text.substr(0, mark)};
  if (is_grouped(plain)) {
    std::erase_if(plain, [](char byte) { return !is_digit(byte); });
  }
  if (mark != kNowhere) {
    plain.append(".").append(text.substr(mark + 1));
  }
  const auto number = parse_plain<double>(plain);
  return number && std::isfinite(*number) && plain[0] != '-' ? number : std::nullopt;
}

}  // namespace

NumberReader::Result NumberReader::read(std::string_view text) {
  if (const auto whole = parse_plain<std::int64_t>(text)) {
    return {static_cast<double>(*whole)};
  }
  text = trim(text);
  if (text.empty() || text.size() > kMaxNumberBytes) {
    return {};
  }
  const double sign = text[0] == '-' ? -1 : 1;
  text.remove_prefix(text[0] == '-' || text[0] == '+' ? 1 : 0);
  const std::string digits = absl::StrReplaceAll(
      std::string{text}, {{"\u00A0", " "}, {"\u202F", " "}, {"\u2009", " "}, {"\u2019", "'"}});

  const std::size_t last = digits.find_last_of(".,");
  const bool has_mark = last != kNowhere;
  char decimal_mark = has_mark ? digits[last] : '.';
  const bool only_groups = has_mark && is_grouped(digits);
  const bool two_readings = only_groups && digits.find(decimal_mark) == last;
  if (only_groups) {
    decimal_mark = two_readings ? decimal_mark_given(decimal_mark) : other_mark(decimal_mark);
  }
  if (decimal_mark == '\0') {
    return {.ambiguous = true};
  }
  const auto magnitude = read_unsigned(digits, decimal_mark);
  if (!magnitude) {
    return {};
  }
  if (has_mark && !two_readings) {
    (decimal_mark == ',' ? saw_decimal_comma_ : saw_decimal_point_) = true;
  }
  assumed_point_ = assumed_point_ || (two_readings && digits[last] == '.' && !saw_decimal_point_);
  return {sign * *magnitude};
}

char NumberReader::decimal_mark_given(char mark) const {
  // A point is never taken to group thousands: one mistyped cell would scale the rest by 1000.
  if (mark == '.') {
    return !saw_decimal_comma_ && (saw_decimal_point_ || !expect_comma_) ? '.' : '\0';
  }
  if (saw_decimal_point_) {
    return saw_decimal_comma_ || expect_comma_ ? '\0' : '.';
  }
  return saw_decimal_comma_ || expect_comma_ ? ',' : '\0';
}

bool could_be_number(std::string_view text) {
  const auto [number, ambiguous] = NumberReader{}.read(text);
  return number || ambiguous;
}

double rescale(double number, double factor) {
  if (factor == 1) {
    return number;
  }
  std::array<char, 32> digits;
  char* end =
      std::to_chars(digits.begin(), digits.end(), number * factor, std::chars_format::scientific,
                    std::numeric_limits<double>::digits10 - 1)
          .ptr;
  return parse_plain<double>({digits.data(), end}).value_or(number * factor);
}

bool is_null_marker(std::string_view text) {
  constexpr auto kMarkers =
      names("null", "na", "n/a", "#n/a", "nan", "nat", "none", "undefined", "\\n");
  return std::ranges::any_of(kMarkers,
                             [&](auto marker) { return equals_lower_case(text, marker); });
}

}  // namespace fleetpulse
