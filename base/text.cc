#include "base/text.h"

#include <absl/strings/ascii.h>
#include <simdjson.h>

#include <algorithm>
#include <bit>

#include "base/json/writer.h"

namespace fleetpulse {
namespace {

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
