#include "connectors/formats/telegraf/line_protocol.h"

#include <cmath>

#include "base/enum_names.h"
#include "base/numbers.h"
#include "base/text.h"
#include "connectors/formats/scan.h"

namespace fleetpulse::formats {
namespace {

constexpr auto kBooleans =
    names("t", "T", "true", "True", "TRUE", "f", "F", "false", "False", "FALSE");

/// Takes text up to the first of `stops`. A backslash escapes only the bytes in `escaped`.
std::string take_escaped(std::string_view& rest, std::string_view stops, std::string_view escaped) {
  std::string text;
  while (!rest.empty() && !mentions(stops, rest.substr(0, 1))) {
    if (rest[0] == '\\' && rest.size() > 1 && mentions(escaped, rest.substr(1, 1))) {
      rest.remove_prefix(1);
    }
    text += rest[0];
    rest.remove_prefix(1);
  }
  return text;
}

/// Takes `key=` and returns the key. Empty if `rest` does not begin that way.
std::string take_key(std::string_view& rest) {
  std::string key = take_escaped(rest, ", =", ", =");
  return take_prefix(rest, "=") ? key : "";
}

std::optional<std::string> take_field(std::string_view& rest, Point& point) {
  std::string key = take_key(rest);
  if (key.empty()) {
    return "a field is not written as key=value";
  }
  if (take_prefix(rest, "\"")) {
    point.add_text(key, take_escaped(rest, "\"", "\"\\"));
    return take_prefix(rest, "\"")
               ? std::nullopt
               : std::optional{"the string of " + quote(key) + " is not closed"};
  }
  const std::string written = take_escaped(rest, ", ", "");
  std::string_view value = written;
  value.remove_suffix(value.ends_with('i') || value.ends_with('u') ? 1 : 0);
  if (!parse_plain<double>(value) && !is_one_of(written, kBooleans)) {
    return "the value of " + quote(key) + " is no number, string or boolean";
  }
  point.add_text(std::move(key), value);
  return std::nullopt;
}

}  // namespace

void Point::add_text(std::string key, std::string_view text) {
  const auto number = parse_plain<double>(text);
  fields.push_back({std::move(key), number && std::isfinite(*number) ? number : std::nullopt,
                    std::string{number || is_null_marker(text) ? "" : text}});
}

std::optional<std::string> parse_line_protocol(std::string_view line, Point& point) {
  point.measurement = take_escaped(line, ", ", ", ");
  while (take_prefix(line, ",")) {
    std::string key = take_key(line);
    if (key.empty()) {
      return "a tag is not written as key=value";
    }
    point.tags.emplace_back(std::move(key), take_escaped(line, ", ", ", ="));
  }
  if (point.measurement.empty() || line.empty()) {
    return "it needs a measurement, a blank and then fields";
  }
  line = trim(line);
  do {
    if (auto failure = take_field(line, point)) {
      return failure;
    }
  } while (take_prefix(line, ","));
  point.timestamp = trim(line);
  if (!line.empty() && (line[0] != ' ' || !parse_plain<std::int64_t>(point.timestamp))) {
    return "what follows the fields is not a timestamp";
  }
  return std::nullopt;
}

}  // namespace fleetpulse::formats
