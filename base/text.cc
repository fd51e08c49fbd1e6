#include "base/text.h"

#include <absl/strings/ascii.h>
#include <fmt/core.h>
#include <simdjson.h>

#include <algorithm>
#include <array>
#include <bit>

#include "base/json/writer.h"

namespace fleetpulse {
namespace {

/// C0 and C1 controls, line separators, and the marks that change the direction of writing.
constexpr std::array<std::pair<char32_t, char32_t>, 6> kUnprintable{{{0, 0x1F},
                                                                     {0x7F, 0x9F},
                                                                     {0x61C, 0x61C},
                                                                     {0x200E, 0x200F},
                                                                     {0x2028, 0x202E},
                                                                     {0x2066, 0x2069}}};

/// The first character of valid UTF-8, and its length in bytes.
std::pair<char32_t, std::size_t> first_character(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text.front());
  const auto length = static_cast<std::size_t>(std::countl_one(lead));
  char32_t character = lead & (0x7FU >> length);
  for (std::size_t index = 1; index < length; ++index) {
    character = (character << 6U) | (static_cast<unsigned char>(text[index]) & 0x3FU);
  }
  return {character, std::max<std::size_t>(length, 1)};
}

constexpr std::size_t kMaxQuotedBytes = 80;

/// The length of the character that begins `text`, or 0 if it is not UTF-8.
std::size_t character_length(std::string_view text) {
  const auto length = static_cast<std::size_t>(std::countl_one(static_cast<uint8_t>(text[0])));
  if (length == 0) {
    return 1;
  }
  return is_utf8(text.substr(0, length)) ? length : 0;
}

}  // namespace

std::string_view trim(std::string_view text) {
  while (!text.empty() && (is_space(text.front()) || text.starts_with(kNoBreakSpace))) {
    text.remove_prefix(is_space(text.front()) ? 1 : kNoBreakSpace.size());
  }
  while (!text.empty() && (is_space(text.back()) || text.ends_with(kNoBreakSpace))) {
    text.remove_suffix(is_space(text.back()) ? 1 : kNoBreakSpace.size());
  }
  return text;
}

bool equals_lower_case(std::string_view text, std::string_view lower_case) {
  return std::ranges::equal(text, lower_case, {}, absl::ascii_tolower);
}

bool is_utf8(std::string_view text) {
  return simdjson::validate_utf8(text);
}

std::string to_valid_utf8(std::string_view text, std::size_t max_bytes) {
  if (text.size() <= max_bytes && is_utf8(text)) {
    return std::string{text};
  }
  std::string valid;
  while (!text.empty()) {
    const std::size_t length = character_length(text);
    const std::string_view character = length == 0 ? kReplacementCharacter : text.substr(0, length);
    if (valid.size() + character.size() > max_bytes) {
      break;
    }
    valid += character;
    text.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return valid;
}

void append_quoted(std::string_view text, std::string& out) {
  json::append(out, [&](json::Sink& sink) { sink.text(text, {}); });
}

std::string printable(std::string_view text) {
  const std::string valid = to_valid_utf8(text, text.size() * kReplacementCharacter.size());
  std::string shown;
  for (std::string_view rest = valid; !rest.empty();) {
    const auto next = first_character(rest);
    const bool is_unprintable = std::ranges::any_of(kUnprintable, [&](const auto& range) {
      return range.first <= next.first && next.first <= range.second;
    });
    if (is_unprintable) {
      shown += fmt::format("\\u{:04x}", static_cast<std::uint32_t>(next.first));
    } else {
      shown += rest.substr(0, next.second);
    }
    rest.remove_prefix(next.second);
  }
  return shown;
}

std::string quote(std::string_view text) {
  std::string shown = to_valid_utf8(text, kMaxQuotedBytes);
  if (shown.size() < text.size()) {
    shown += "...";
  }
  std::string quotation;
  append_quoted(shown, quotation);
  return quotation;
}

}  // namespace fleetpulse
