#include "connectors/formats/detection.h"

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "connectors/formats/csv/survey.h"
#include "connectors/formats/envelope/log_reader.h"
#include "connectors/formats/registry.h"
#include "connectors/formats/scan.h"
#include "events/limits.h"

namespace fleetpulse::formats {
namespace {

std::optional<Detection> recognise(std::string_view line, const DecodeOptions& options) {
  const std::string_view first = line.starts_with('[') ? trim(line.substr(1)) : line;
  if (first.empty() || (first.starts_with('{') && !first.starts_with("{'"))) {
    return Detection{};
  }
  const FormatList formats = formats_for(Format::kAuto);
  if (LogReader::is_log_line(line, formats)) {
    return Detection{.is_log = true};
  }
  for (const FormatEntry* format : formats) {
    if (format->claims_input != nullptr && format->claims_input(line, options)) {
      return Detection{.table = format};
    }
    if (format->claims_line != nullptr && format->claims_line(line)) {
      return Detection{};
    }
  }
  return std::nullopt;
}

/// Searches far ahead, since trainers print their arguments, and bug reports describe the whole
/// system, before the first line that a format recognises.
bool has_log_line(Input& input) {
  constexpr auto kTimesOfRecords = names("\"time\"", "imestamp\"", "TIMESTAMP\"");
  for (std::size_t index = 0; index < kMaxRecordBytes && input.has(index);) {
    const std::string_view whole = input.line_at(index, kMaxHeaderBytes);
    index += whole.size() + 1;
    const std::string_view line = trim(whole);
    if (!line.starts_with("{\"")) {
      if (LogReader::is_log_line(line, formats_for(Format::kAuto))) {
        return true;
      }
    } else if (std::ranges::any_of(kTimesOfRecords,
                                   [&](auto key) { return mentions(line, key); })) {
      break;  // These are JSON records, and reading further ahead would stall a pipe.
    }
  }
  return false;
}

/// The command whose output a spreadsheet saved below the titles that begin at `index`, or null.
const FormatEntry* command_below_titles(Input& input, std::size_t index,
                                        const DecodeOptions& options) {
  for (std::size_t lines = 0; lines < kMaxTitleLines && input.has(index); ++lines) {
    const std::string_view line = input.line_at(index, kMaxHeaderBytes);
    for (const FormatEntry* format : {&kSacctFormat, &kNvidiaSmiFormat}) {
      if (format->claims_input(trim(line), options)) {
        return format;
      }
    }
    index += line.size() + 1;
  }
  return nullptr;
}

}  // namespace

Detection detect(Input& input, const DecodeOptions& options) {
  if (input.peek(0) == '{' && input.peek(1) != '\'') {
    return {};
  }
  std::size_t index = 0;
  std::size_t lines = 0;
  while (lines <= kMaxTitleLines && index < kMaxHeaderBytes && input.has(index)) {
    const std::string_view whole = input.line_at(index, kMaxHeaderBytes);
    const std::size_t start = std::exchange(index, index + whole.size() + 1);
    const std::string_view line = trim(whole);
    if (line.empty()) {
      continue;
    }
    const bool is_title = line.starts_with("sep=") || line.ends_with(",,") ||
                          line.ends_with(";;") || line.ends_with("||");
    if (const FormatEntry* const table =
            is_title ? command_below_titles(input, start, options) : nullptr) {
      return {.table = table};
    }
    if (const auto detection = recognise(line, options)) {
      const bool may_be_printed = lines > 0 && (line.starts_with('{') || line.starts_with('['));
      return may_be_printed && !detection->is_log && detection->table == nullptr
                 ? Detection{.is_log = has_log_line(input)}
                 : *detection;
    }
    if (separator_by_shape(input, start)) {
      return {.table = &kCsvFormat};  // The CSV reader tells the user which columns to map.
    }
    ++lines;
  }
  return {.is_log = has_log_line(input)};
}

}  // namespace fleetpulse::formats
