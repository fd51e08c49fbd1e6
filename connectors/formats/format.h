#pragma once

// What a format implements. To add one: give it a value in `Format`, write one file that defines
// its FormatEntry in a folder named for the source, list that in registry.cc, and put samples in
// tests/connectors/formats/samples/NAME/, where the mutation test and the fuzzer find them.

#include <memory>
#include <string_view>

#include "connectors/formats/decoder.h"
#include "connectors/formats/envelope/log_line.h"
#include "connectors/formats/input/input.h"
#include "connectors/formats/json/value.h"
#include "connectors/formats/metric.h"
#include "connectors/formats/output.h"

namespace fleetpulse::formats {

/// Reads a whole input. It may keep buffers between inputs, but nothing that changes a result.
class FormatReader {
 public:
  virtual ~FormatReader() = default;

  /// Consumes all of `input`, looking no further ahead than the record in hand needs.
  virtual void decode(Input& input, Output& output) = 0;
};

template <class Reader>
std::unique_ptr<FormatReader> make_reader() {
  return std::make_unique<Reader>();
}

/// A format sets one pair of functions for each shape that it comes in. `claims_` is a cheap test
/// that must not accept another format's records. Its partner reports every record as events, a
/// rejection or a skip.
struct FormatEntry {
  Format format;

  /// Tables, which take a whole input. `line` is one of its first: trimmed, not empty, maybe cut.
  bool (*claims_input)(std::string_view line, const DecodeOptions& options) = nullptr;
  std::unique_ptr<FormatReader> (*make_reader)() = nullptr;

  /// JSON objects, in any layout. Arrays and Kubernetes' `items` lists arrive element by element.
  bool (*claims_object)(JsonValue object) = nullptr;
  void (*read_object)(JsonValue object, Output& output) = nullptr;

  /// Lines that stand alone, trimmed. A format that the user names gets every line.
  bool (*claims_line)(std::string_view line) = nullptr;
  void (*read_line)(std::string_view line, Output& output) = nullptr;

  /// The text of log lines, out of whatever envelopes they came in.
  bool (*claims_log)(std::string_view text) = nullptr;
  void (*read_log)(const LogLine& line, Output& output) = nullptr;
  /// Called at the end of the input, to send events that were waiting for a later line.
  void (*finish_log)(Output& output) = nullptr;
};

extern const FormatEntry kCsvFormat;
extern const FormatEntry kJobcompFormat;
extern const FormatEntry kKernelFormat;
extern const FormatEntry kKubernetesFormat;
extern const FormatEntry kNvidiaSmiFormat;
extern const FormatEntry kNvsentinelFormat;
extern const FormatEntry kPrometheusFormat;
extern const FormatEntry kRedfishFormat;
extern const FormatEntry kSacctFormat;
extern const FormatEntry kSinfoFormat;
extern const FormatEntry kSqueueFormat;
extern const FormatEntry kTelegrafFormat;
extern const FormatEntry kTrainingFormat;

/// For a `field` that is missing, or whose `value` is not `expected`, such as "a time".
Rejection unexpected_value(std::string_view field, std::string_view value,
                           std::string_view expected);

/// For a record over `kMaxRecordBytes`.
Rejection record_too_large();

/// For bytes that are not UTF-8, found in the `value` of `field` unless that is empty.
Rejection not_utf8(std::string_view field, std::string_view value);

}  // namespace fleetpulse::formats
