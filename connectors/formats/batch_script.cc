#include "connectors/formats/batch_script.h"

#include "connectors/formats/limits.h"
#include "connectors/formats/text.h"

namespace fleetpulse::formats {
namespace {

constexpr auto kNowhere = std::string_view::npos;
constexpr std::string_view kKey = "script";

/// The index after the key's colon. Its quotes may be single, or escaped inside another string.
std::size_t find_script(std::string_view text) {
  for (std::size_t at = text.find(kKey, 1); at != kNowhere; at = text.find(kKey, at + 1)) {
    const char mark = text[at - 1];
    const std::size_t close = text.find_first_not_of('\\', at + kKey.size());
    if ((mark != '"' && mark != '\'') || close == kNowhere || text[close] != mark) {
      continue;
    }
    // A damaged record may have lost the colon, but a key is never followed by what ends a value.
    const std::size_t next = text.find_first_not_of(" \t\r\n", close + 1);
    if (next != kNowhere && std::string_view{",]}"}.find(text[next]) == kNowhere) {
      return text[next] == ':' ? next + 1 : next;
    }
  }
  return kNowhere;
}

/// What follows the JSON string that `text` begins with; nothing if it begins with none.
std::string_view after_string(std::string_view text) {
  for (std::size_t index = 1; text.starts_with('"') && index < text.size(); ++index) {
    if (text[index] == '"') {
      return text.substr(index + 1);
    }
    index += text[index] == '\\' ? 1 : 0;
  }
  return {};
}

}  // namespace

bool holds_batch_script(std::string_view text) {
  return find_script(text) != kNowhere;
}

std::string rejected_text(std::string_view text, RejectReason reason) {
  const bool well_formed = reason != RejectReason::kMalformed && reason != RejectReason::kTooLarge;
  text = trim(text);
  std::string kept;
  while (!text.empty() && kept.size() < kMaxRejectedTextBytes) {
    const std::size_t value = find_script(text.substr(0, 2 * kMaxRejectedTextBytes));
    kept += text.substr(0, std::min(value, 2 * kMaxRejectedTextBytes));
    if (value == kNowhere) {
      break;
    }
    kept += R"x("(removed)")x";
    text = well_formed ? after_string(trim(text.substr(value))) : std::string_view{};
  }
  return to_valid_utf8(kept, kMaxRejectedTextBytes);
}

}  // namespace fleetpulse::formats
