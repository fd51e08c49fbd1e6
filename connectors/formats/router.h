#pragma once

#include <optional>
#include <string_view>

#include "connectors/formats/envelope/log_reader.h"
#include "connectors/formats/json/native_parser.h"
#include "connectors/formats/registry.h"

namespace fleetpulse::formats {

/// Hands each JSON object and each line of an input to the format that it belongs to.
class Router {
 public:
  /// `is_log` says that the input's first lines showed it to be a log.
  void begin(Format format, bool is_log);

  /// Whether text that nothing claims is an unrelated line rather than damage. When formats are
  /// detected, this is true from a log line up to the next native event.
  bool in_log() const { return in_log_; }

  /// Fails, having sent nothing, unless the text is one well-formed object.
  std::optional<Rejection> read_object(Origin origin, Output& output);
  /// Returns false, having sent nothing, if no format takes the line.
  bool read_line(Origin origin, Output& output);

  /// Whether JSON that begins with `line`, and is no event or envelope, is something that a
  /// program printed, such as its configuration.
  bool may_be_printed(std::string_view line) const;

  /// Call this at the end of the input.
  void finish(Output& output) const;

  /// The rejection of a record that no format takes.
  Rejection unclaimed() const;

 private:
  bool route(JsonValue object, Output& output);

  Format format_ = Format::kAuto;
  FormatList formats_;
  bool named_log_ = false;
  bool in_log_ = false;
  bool has_read_log_ = false;
  bool has_read_text_ = false;  ///< Whether a log line was read that was not in a JSON envelope.
  JsonObjectParser native_;
  Record record_;
  JsonDocument document_;
  LogReader logs_;
};

}  // namespace fleetpulse::formats
