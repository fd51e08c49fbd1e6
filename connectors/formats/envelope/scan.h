#pragma once

// Reading log text from left to right. Each `take_` function removes what it finds from `rest`.

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string_view>

#include "base/numbers.h"
#include "base/text.h"

namespace fleetpulse::formats {

constexpr bool mentions(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

/// Whether `text` begins with `shape`, in which 9 stands for any digit.
constexpr bool has_shape(std::string_view text, std::string_view shape) {
  return std::ranges::equal(text.substr(0, shape.size()), shape, [](char byte, char wanted) {
    return wanted == '9' ? is_digit(byte) : byte == wanted;
  });
}

/// The leading run of any of `bytes`.
constexpr std::string_view take_run(std::string_view& rest, std::string_view bytes) {
  const std::string_view run = rest.substr(0, rest.find_first_not_of(bytes));
  rest.remove_prefix(run.size());
  return run;
}

constexpr bool take_any(std::string_view& rest, std::string_view bytes) {
  return !take_run(rest, bytes).empty();
}

constexpr bool take_digits(std::string_view& rest) {
  return take_any(rest, "0123456789");
}

constexpr std::string_view take_word(std::string_view& rest) {
  take_any(rest, " ");
  return take_until(rest, ' ');
}

/// Everything up to and with the first `marker`, if there is one.
constexpr bool take_through(std::string_view& rest, std::string_view marker) {
  const std::size_t at = rest.find(marker);
  if (at != std::string_view::npos) {
    rest.remove_prefix(at + marker.size());
  }
  return at != std::string_view::npos;
}

/// A whole number, after any blanks that pad it.
inline std::optional<std::int64_t> take_count(std::string_view& rest) {
  take_any(rest, " ");
  return parse_plain<std::int64_t>(take_run(rest, "0123456789"));
}

/// The plain decimal that follows the first `label`. `nan` and `inf` are no numbers.
inline std::optional<double> number_after(std::string_view text, std::string_view label) {
  if (!take_through(text, label)) {
    return std::nullopt;
  }
  take_any(text, " ");
  const std::string_view digits = take_run(text, "0123456789.");
  return parse_plain<double>(digits);
}

}  // namespace fleetpulse::formats
