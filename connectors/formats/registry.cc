#include <algorithm>
#include <array>

#include "connectors/formats/format.h"
#include "connectors/formats/limits.h"
#include "connectors/formats/text.h"

namespace fleetpulse::formats {
namespace {

/// In the order of detection: a format comes before any that would also claim its lines.
constexpr std::array kFormats{&kJsonFormat, &kCsvFormat};
static_assert(kFormats.size() + 1 == kCount<Format>);

}  // namespace

const FormatEntry& entry_of(Format format) {
  return **std::ranges::find(kFormats, format, &FormatEntry::format);
}

Format detect_format(Input& input) {
  std::size_t index = 0;
  std::size_t lines = 0;
  while (lines <= kMaxTitleLines && index < kMaxHeaderBytes && input.has(index)) {
    const std::string_view whole = input.line_at(index, kMaxHeaderBytes);
    index += whole.size() + 1;
    const std::string_view line = trim(whole);
    if (line.empty()) {
      continue;
    }
    for (const FormatEntry* entry : kFormats) {
      if (entry->detect(line)) {
        return entry->format;
      }
    }
    ++lines;
  }
  return Format::kJson;
}

}  // namespace fleetpulse::formats
