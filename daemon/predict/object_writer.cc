#include "daemon/predict/object_writer.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cstdint>
#include <utility>

#include "base/text.h"

namespace fleetpulse::predict {
namespace {

/// Names come from events, whose bytes need not be UTF-8.
void append_text(std::string_view text, std::string& out) {
  if (std::ranges::all_of(text, [](unsigned char byte) { return byte < 0x80; })) {
    append_quoted(text, out);
  } else {
    append_quoted(to_valid_utf8(text, 3 * text.size()), out);
  }
}

}  // namespace

std::string& ObjectWriter::member(std::string_view name) {
  out_ += std::exchange(separator_, ',');
  return out_.append("\"").append(name).append("\":");
}

void ObjectWriter::number(std::string_view name, std::optional<double> value) {
  if (!value || !std::isfinite(*value)) {
    member(name) += "null";
    return;
  }
  std::array<char, 32> buffer;
  const std::string_view digits{buffer.data(),
                                std::to_chars(buffer.begin(), buffer.end(), *value).ptr};
  member(name) += digits;
  if (digits.find('.') == std::string_view::npos && digits.find('e') == std::string_view::npos) {
    out_ += ".0";
  }
}

void ObjectWriter::flag(std::string_view name, std::optional<bool> value) {
  const char* const known = value == true ? "true" : "false";
  member(name) += value ? known : "null";
}

void ObjectWriter::text(std::string_view name, std::string_view value) {
  if (value.empty()) {
    member(name) += "null";
  } else {
    append_text(value, member(name));
  }
}

void ObjectWriter::count(std::string_view name, double value) {
  const auto whole = static_cast<std::int64_t>(std::min(value, 1e15));
  if (static_cast<double>(whole) == value) {
    member(name) += std::to_string(whole);
  } else {
    number(name, value);
  }
}

void ObjectWriter::texts(std::string_view name, std::span<const std::string> values) {
  member(name) += '[';
  for (const std::string& value : values) {
    out_ += &value == values.data() ? "" : ",";
    append_text(value, out_);
  }
  out_ += ']';
}

}  // namespace fleetpulse::predict
