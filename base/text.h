#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace fleetpulse {

inline constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
inline constexpr std::string_view kReplacementCharacter = "\xEF\xBF\xBD";
inline constexpr std::string_view kNoBreakSpace = "\xC2\xA0";

constexpr bool is_digit(char byte) {
  return byte >= '0' && byte <= '9';
}

constexpr bool is_line_break(char byte) {
  return byte == '\n' || byte == '\r';
}

constexpr bool is_space(char byte) {
  return byte == ' ' || byte == '\t' || is_line_break(byte);
}

/// Removes `prefix` if `rest` begins with it.
constexpr bool take_prefix(std::string_view& rest, std::string_view prefix) {
  const bool found = rest.starts_with(prefix);
  rest.remove_prefix(found ? prefix.size() : 0);
  return found;
}

/// Returns the text before the first `separator`, or all of it, and removes both from `rest`.
constexpr std::string_view take_until(std::string_view& rest, char separator) {
  const std::string_view taken = rest.substr(0, rest.find(separator));
  rest.remove_prefix(taken.size() < rest.size() ? taken.size() + 1 : taken.size());
  return taken;
}

/// Without the spaces, tabs, line breaks and no-break spaces at either end.
std::string_view trim(std::string_view text);

/// Whether `text`, put in ASCII lower case, is `lower_case`.
bool equals_lower_case(std::string_view text, std::string_view lower_case);

bool is_utf8(std::string_view text);

/// The whole characters in the first `max_bytes`, with U+FFFD for each byte that is not UTF-8.
std::string to_valid_utf8(std::string_view text, std::size_t max_bytes);

/// Appends `text` as a JSON string.
void append_quoted(std::string_view text, std::string& out);

/// `text` with whatever could steer a terminal, break a line or reorder one written as an escape.
std::string printable(std::string_view text);

/// Any bytes as a short, printable quotation, for a message.
std::string quote(std::string_view text);

}  // namespace fleetpulse
