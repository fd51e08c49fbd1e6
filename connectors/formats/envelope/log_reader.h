#pragma once

#include <array>
#include <string>
#include <string_view>

#include "connectors/formats/envelope/text_envelope.h"
#include "connectors/formats/registry.h"

namespace fleetpulse::formats {

/// Takes log lines out of their envelopes, and hands each to the first of `formats` that claims its
/// text, or else skips it. Hosts, times and jobs are worked out only for lines that are claimed.
class LogReader {
 public:
  /// Whether `object` is a record of journald, Fluent Bit, Vector or a similar log shipper.
  static bool is_envelope(JsonValue object);
  /// Whether `line` has a log's prefix, or one of `formats` claims the line as it is.
  static bool is_log_line(std::string_view line, FormatList formats);

  void read(JsonValue object, FormatList formats, Output& output);
  void read(std::string_view line, FormatList formats, Output& output);

 private:
  static constexpr std::size_t kMaxNestedObjects = 3;

  std::string_view message_of(JsonValue object);
  void unwrap(std::string_view text, FormatList formats, Output& output);
  void deliver(const FormatEntry& format, const TextEnvelope& line, Output& output);

  std::vector<JsonValue> objects_;  ///< The current line's JSON envelopes, outermost first.
  std::array<JsonDocument, kMaxNestedObjects> nested_;
  std::string bytes_;  ///< A message that came as an array.
};

}  // namespace fleetpulse::formats
