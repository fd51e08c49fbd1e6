#include "connectors/formats/input/schema_frame.h"

#include <algorithm>

namespace fleetpulse::formats {
namespace {

bool is_never_text(unsigned char byte) {
  return byte < '\t' || (byte > '\r' && byte < ' ' && byte != '\x1B');
}

}  // namespace

Framed framed_content(std::string_view start) {
  if (start.size() <= kSchemaFrameBytes + 1 || start[0] != '\0' ||
      start.find_first_not_of('\0') >= kSchemaFrameBytes) {
    return Framed::kNo;
  }
  const std::string_view content =
      start.substr(kSchemaFrameBytes, kFramedSampleBytes - kSchemaFrameBytes);
  const bool is_text = std::ranges::none_of(content, is_never_text);
  const std::size_t first = content.find_first_not_of(" \t\r\n");
  if (is_text && first != std::string_view::npos) {
    return content[first] == '{' || content[first] == '[' ? Framed::kJson : Framed::kNo;
  }
  // No registry has 2^24 schemas, and in UTF-32 the second character begins with two zeros.
  const bool is_wide_text = start[1] != '\0' || (start[4] == '\0' && start[5] == '\0');
  return is_text || is_wide_text ? Framed::kNo : Framed::kBinary;
}

}  // namespace fleetpulse::formats
