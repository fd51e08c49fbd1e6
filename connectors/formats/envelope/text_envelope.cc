#include "connectors/formats/envelope/text_envelope.h"

#include <fmt/format.h>

#include <string>

#include "base/text.h"
#include "base/time_parser.h"
#include "connectors/formats/envelope/log_time.h"
#include "connectors/formats/scan.h"

namespace fleetpulse::formats {
namespace {

constexpr int kMaxLayers = 8;

/// `Mar  2 14:29:41`, perhaps with a fraction.
std::string_view take_bsd_time(std::string_view& rest) {
  std::string_view after = rest;
  const std::string_view month = take_word(after);
  take_any(after, " ");
  if (take_digits(after).empty() || !has_shape(after, " 99:99:99") || !month_named(month)) {
    return {};
  }
  take_any(after, " ");
  take_any(after, "0123456789:.");
  const std::string_view time = rest.substr(0, rest.size() - after.size());
  rest = after;
  return time;
}

/// `kernel:` or `python[812]:`, but not a PCI address.
bool is_tag(std::string_view word) {
  return word.size() > 1 && word.find(':') == word.size() - 1;
}

/// Takes what follows syslog's time. Lines from a local socket have no host.
void take_host_and_tag(TextEnvelope& line) {
  std::string_view rest = line.text;
  const std::string_view first = take_word(rest);
  if (!first.ends_with(':')) {
    line.host = first;
    line.text = rest;
  }
  // rsyslog's forwarding templates put no blank after the tag.
  rest = trim(line.text);
  if (take_prefix(rest, "kernel:") || (is_tag(take_word(rest)) && !first.ends_with(':'))) {
    line.text = rest;
  }
}

// Each `peel_` function takes one prefix off `line.text`. If it returns false, discard `line`.

/// `<4>`, or `kern  :warn  : ` from `dmesg -x`.
bool peel_priority(TextEnvelope& line) {
  std::string_view& rest = line.text;
  if (take_prefix(rest, "kern  :")) {
    return take_until(rest, ':').size() == std::string_view{"notice"}.size();
  }
  return take_pattern(rest, "<#>");
}

std::string_view take_structured_data(std::string_view& rest) {
  std::size_t end = 0;
  bool quoted = false;
  for (bool open = false; end < rest.size() && (open || rest[end] == '['); ++end) {
    if (quoted && rest[end] == '\\') {
      ++end;
    } else if (rest[end] == '"') {
      quoted = !quoted;
    } else if (!quoted) {
      open = rest[end] != ']';
    }
  }
  const std::string_view data = rest.substr(0, end);
  rest.remove_prefix(data.size());
  return data;
}

bool peel_rfc5424(TextEnvelope& line) {
  std::string_view& rest = line.text;
  if (!peel_priority(line) || !take_prefix(rest, "1 ")) {
    return false;
  }
  for (std::string_view* field : {&line.time, &line.host}) {
    const std::string_view word = take_word(rest);
    *field = word == "-" ? *field : word;
  }
  take_word(rest);  // The application.
  take_word(rest);  // The process.
  take_word(rest);  // The message's id.
  if (!take_prefix(rest, "-")) {
    line.structured_data = take_structured_data(rest);
  }
  take_prefix(rest, " ");
  take_prefix(rest, kByteOrderMark);
  return true;
}

bool peel_rfc3164(TextEnvelope& line) {
  line.time = take_bsd_time(line.text);
  if (line.time.empty() || !line.text.starts_with(' ')) {
    return false;
  }
  take_host_and_tag(line);
  return true;
}

/// rsyslog's files, `journalctl -o short-iso`, `dmesg --time-format iso` and container logs.
bool peel_iso_time(TextEnvelope& line) {
  if (!has_shape(line.text, "9999-99-99T99:99:99")) {
    return false;
  }
  line.time = take_word(line.text);
  // A row of a table can begin with a time too.
  if (!parse_time(line.time, "UTC")) {
    return false;
  }
  std::string_view rest = line.text;
  const std::string_view first = take_word(rest);
  const std::string_view second = take_word(rest);
  const bool is_dmesg = mentions(line.time, ",");
  if ((first == "stdout" || first == "stderr") && (second == "F" || second == "P")) {
    line.text = rest;
  } else if (!is_dmesg && first.find_first_of(":[") == std::string_view::npos &&
             (is_tag(second) || second.starts_with("kernel:"))) {
    take_host_and_tag(line);
  }
  return true;
}

/// `Mon 2026-03-02 14:29:41 UTC gx010 kernel:` from `journalctl -o short-full`. A line without the
/// weekday could be a row of a table, and is accepted only if its tag is `kernel:`.
bool peel_full_time(TextEnvelope& line) {
  constexpr std::string_view kShape = "9999-99-99 99:99:99";
  std::string_view& rest = line.text;
  const bool has_weekday = !has_shape(rest, kShape) && !take_word(rest).empty();
  if (!has_shape(rest, kShape)) {
    return false;
  }
  const std::string_view from_date = rest;
  take_word(rest);
  take_word(rest);
  std::string_view after = rest;
  const bool has_zone = is_zone_abbreviation(take_word(after));
  rest = has_zone ? after : rest;
  line.time = trim(from_date.substr(0, from_date.size() - rest.size()));
  after = rest;
  take_word(after);
  const std::string_view tag = take_word(after);
  take_host_and_tag(line);
  return tag == "kernel:" || (has_weekday && has_zone && is_tag(tag));
}

/// `1772461781.120000 gx010 kernel:` from `journalctl -o short-unix`.
bool peel_unix_time(TextEnvelope& line) {
  if (!has_shape(line.text, "9999999999.999999 ")) {
    return false;
  }
  line.time = take_word(line.text);
  std::string_view rest = line.text;
  take_word(rest);
  take_host_and_tag(line);
  return is_tag(take_word(rest));
}

/// `[ 8123.004211]`, then the caller's `[ T812]` or the host of `journalctl -o short-monotonic`.
bool peel_uptime(TextEnvelope& line) {
  std::string_view& rest = line.text;
  if (!take_prefix(rest, "[")) {
    return false;
  }
  take_any(rest, " +");
  if (take_digits(rest).empty() || !has_shape(rest, ".999999")) {
    return false;
  }
  take_any(rest, "0123456789. <>");
  if (!take_prefix(rest, "]")) {
    return false;
  }
  std::string_view after = rest;
  if (take_prefix(after, "[") && take_any(after, " TC") && take_pattern(after, "#]")) {
    rest = after;
  } else if (after = rest; !take_word(after).empty() && after.starts_with("kernel: ")) {
    take_host_and_tag(line);
  }
  return true;
}

/// `[Mon Mar  2 14:29:41 2026]`
bool peel_ctime(TextEnvelope& line) {
  std::string_view& rest = line.text;
  if (!take_prefix(rest, "[")) {
    return false;
  }
  take_word(rest);  // The weekday.
  std::string_view after = rest;
  if (take_bsd_time(after).empty() || !has_shape(after, " 9999]")) {
    return false;
  }
  line.time = take_until(rest, ']');
  return true;
}

/// `4,9917,8123004211,-;` from /dev/kmsg: the priority, sequence number, uptime and flags.
bool peel_kmsg(TextEnvelope& line) {
  std::string_view& rest = line.text;
  if (!take_pattern(rest, "#,#,#,") || !take_any(rest, "-c+") || !mentions(rest, ";")) {
    return false;
  }
  const std::string_view more_fields = take_until(rest, ';');
  return more_fields.empty() || more_fields.starts_with(',');
}

/// `message repeated 3 times: [ MSG]`. Repeats of a fault are one fault, so the count is dropped.
bool peel_repeat(TextEnvelope& line) {
  take_suffix(line.text, "]");
  return take_pattern(line.text, "message repeated # times: [");
}

bool peel(TextEnvelope& line) {
  for (const auto peel_one : {peel_rfc5424, peel_priority, peel_rfc3164, peel_iso_time, peel_uptime,
                              peel_ctime, peel_kmsg, peel_repeat, peel_full_time, peel_unix_time}) {
    if (TextEnvelope inner = line; peel_one(inner)) {
      line = inner;
      line.text = trim(line.text);
      return true;
    }
  }
  return false;
}

}  // namespace

TextEnvelope unwrap_text(std::string_view line) {
  TextEnvelope envelope{.text = trim(line)};
  for (int layer = 0; layer < kMaxLayers && peel(envelope); ++layer) {
    envelope.wrapped = true;
  }
  return envelope;
}

std::string_view structured_value(std::string_view data, std::string_view name) {
  if (!take_through(data, fmt::format(" {}=\"", name))) {
    return {};
  }
  std::size_t end = 0;
  while (end < data.size() && data[end] != '"') {
    end += data[end] == '\\' ? 2 : 1;
  }
  return data.substr(0, end);
}

}  // namespace fleetpulse::formats
