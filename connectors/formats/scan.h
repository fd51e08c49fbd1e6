#pragma once

// Searching and scanning text, for every format's reader. Each `take_` function removes what it
// finds from `rest`. Nothing here uses regular expressions: every syslog line passes through it.

#include <absl/strings/ascii.h>

#include <algorithm>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>

#include "base/numbers.h"
#include "base/text.h"

namespace fleetpulse::formats {

constexpr bool mentions(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

template <class Words = std::initializer_list<std::string_view>>
constexpr bool mentions_any(std::string_view text, const Words& parts) {
  return std::ranges::any_of(parts, [&](std::string_view part) { return mentions(text, part); });
}

template <class Words = std::initializer_list<std::string_view>>
constexpr bool is_one_of(std::string_view word, const Words& words) {
  return std::ranges::find(words, word) != words.end();
}

template <class Meaning>
struct WordMeaning {
  std::string_view word;
  Meaning meaning;
};

/// A short constant table, sized by its rows. GCC 12 refuses a constexpr initializer_list of them.
template <class Meaning>
using WordTable = WordMeaning<Meaning>[];  // NOLINT(*-avoid-c-arrays)

template <class Table>
constexpr auto look_up(const Table& table, std::string_view word) {
  const auto* found = std::ranges::find(table, word, [](const auto& row) { return row.word; });
  return found == std::ranges::end(table) ? std::nullopt : std::optional{found->meaning};
}

inline std::string lower_case(std::string_view text) {
  return absl::AsciiStrToLower({text.data(), text.size()});
}

/// `"a", "b"`: the first `most` of `items`, for a message.
template <class Items, class Text>
std::string quoted_list(const Items& items, std::size_t most, Text text_of) {
  std::string list;
  for (std::size_t index = 0; index < std::min(items.size(), most); ++index) {
    list.append(index == 0 ? "" : ", ").append(quote(std::invoke(text_of, items[index])));
  }
  return list;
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

constexpr std::string_view take_digits(std::string_view& rest) {
  return take_run(rest, "0123456789");
}

constexpr std::string_view take_last_digits(std::string_view& rest) {
  const std::string_view digits = rest.substr(rest.find_last_not_of("0123456789") + 1);
  rest.remove_suffix(digits.size());
  return digits;
}

/// Takes `pattern`, in which # stands for a run of digits. A mismatch leaves `rest` partly taken.
constexpr bool take_pattern(std::string_view& rest, std::string_view pattern) {
  return std::ranges::all_of(pattern, [&](const char& wanted) {
    return wanted == '#' ? !take_digits(rest).empty() : take_prefix(rest, {&wanted, 1});
  });
}

constexpr bool take_suffix(std::string_view& rest, std::string_view suffix) {
  const bool found = rest.ends_with(suffix);
  rest.remove_suffix(found ? suffix.size() : 0);
  return found;
}

constexpr std::string_view take_word(std::string_view& rest) {
  take_any(rest, " ");
  return take_until(rest, ' ');
}

/// Takes everything up to and including the first `marker`, if there is one.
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
  return parse_plain<std::int64_t>(take_digits(rest));
}

/// The plain decimal that follows the first `label`. `nan` and `inf` do not count as numbers.
inline std::optional<double> number_after(std::string_view text, std::string_view label) {
  if (!take_through(text, label)) {
    return std::nullopt;
  }
  take_any(text, " ");
  return parse_plain<double>(take_run(text, "0123456789."));
}

}  // namespace fleetpulse::formats
