#pragma once

// What a format implements. To add one: give it a value in `Format`, write a file that defines its
// FormatEntry, and list that in registry.cc.

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "connectors/formats/decoder.h"
#include "connectors/formats/event_builder.h"
#include "connectors/formats/input.h"

namespace fleetpulse::formats {

/// Where a record was found.
struct Origin {
  std::int64_t line = 0;
  std::string_view text;
};

/// Where a format sends what it finds in one message or stream.
class Output {
 public:
  Output(const Input& input, const DecodeOptions& options, EventBuilder& builder, EventSink& sink)
      : input_{input}, options_{options}, builder_{builder}, sink_{sink} {}

  /// Sends the event that `record` describes, or the reason that it is none.
  void emit(const Record& record, NumberReader& numbers, Origin origin);

  /// Fills in the rejection's line and text.
  void reject(Rejection rejection, Origin origin);

 private:
  const Input& input_;
  const DecodeOptions& options_;
  EventBuilder& builder_;
  EventSink& sink_;
};

/// Reads one format. It may keep buffers between inputs, but nothing that changes a result.
class FormatReader {
 public:
  virtual ~FormatReader() = default;

  /// Consumes all of `input`, looking no further ahead than the record in hand needs.
  virtual void decode(Input& input, Output& output) = 0;
};

struct FormatEntry {
  Format format;
  /// Whether this line, one of an input's first, shows the input to be in this format. The line is
  /// trimmed, is not empty and may be cut short.
  bool (*detect)(std::string_view line);
  std::unique_ptr<FormatReader> (*make_reader)();
};

template <class Reader>
std::unique_ptr<FormatReader> make_reader() {
  return std::make_unique<Reader>();
}

extern const FormatEntry kJsonFormat;
extern const FormatEntry kCsvFormat;

/// The entry of any format but `kAuto`.
const FormatEntry& entry_of(Format format);

/// The first format to recognise one of the first lines; JSON if none does. Consumes nothing.
Format detect_format(Input& input);

/// For a record over `kMaxRecordBytes`.
Rejection record_too_large();

/// For bytes that are not UTF-8, found in the `value` of `field` unless that is empty.
Rejection not_utf8(std::string_view field, std::string_view value);

}  // namespace fleetpulse::formats
