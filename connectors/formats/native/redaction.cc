#include "connectors/formats/native/redaction.h"

#include <absl/strings/ascii.h>

#include <algorithm>

#include "base/text.h"
#include "connectors/formats/json/native_parser.h"
#include "events/limits.h"

namespace fleetpulse::formats {
namespace {

constexpr std::string_view kMask = "\"...\"";
constexpr std::size_t kMaxShownValueBytes = 128;
/// No word or number is this long, and access tokens are longer.
constexpr std::size_t kShortestTokenBytes = 24;

/// Whether `value` looks like a name, a number or a time: it has no assignment, option or token.
bool is_plain(std::string_view value) {
  constexpr std::string_view kPunctuation = " .,:;_+-/()[]%#@'*?";
  std::size_t run = 0;
  for (const char byte : value) {
    run = absl::ascii_isalnum(byte) ? run + 1 : 0;
    const bool is_allowed =
        run > 0 || !absl::ascii_isascii(byte) || kPunctuation.find(byte) != std::string_view::npos;
    if (!is_allowed || run == kShortestTokenBytes) {
      return false;
    }
  }
  return value.find(" --") == std::string_view::npos && value.find("://") == std::string_view::npos;
}

/// The length, with both marks, of the quotation that `text` begins with.
std::size_t quotation_length(std::string_view text) {
  std::size_t index = 1;
  while (index < text.size() && text[index] != '"') {
    index += text[index] == '\\' ? 2 : 1;
  }
  return std::min(index + 1, text.size());
}

std::string mask_unless(bool (*is_shown)(std::string_view), std::string_view message) {
  std::string masked;
  for (std::size_t open = 0; (open = message.find('"')) != std::string_view::npos;) {
    const std::string_view quotation = message.substr(open, quotation_length(message.substr(open)));
    masked.append(message.substr(0, open))
        .append(is_shown(quotation.substr(1, quotation.size() - 2)) ? quotation : kMask);
    message.remove_prefix(open + quotation.size());
  }
  return masked.append(message);
}

void append_member(Field field, Value value, std::string& json) {
  const bool is_free_text = field == Field::kMessage || field == Field::kReason;
  if (value.text.empty() || is_free_text || value.kind == Value::Kind::kList ||
      value.kind == Value::Kind::kObject) {
    return;
  }
  std::string member = json.empty() ? "{" : ",";
  append_quoted(name_of(field), member);
  member += ':';
  if (value.text.size() > kMaxShownValueBytes || !is_plain(value.text)) {
    member += kMask;
  } else if (value.kind == Value::Kind::kNumber || value.kind == Value::Kind::kBoolean) {
    member += value.text;
  } else {
    append_quoted(to_valid_utf8(value.text, kMaxShownValueBytes), member);
  }
  if (json.size() + member.size() < kMaxRejectedTextBytes) {
    json += member;
  }
}

}  // namespace

bool names_event_type(const Record& record) {
  constexpr auto kFamilies =
      names("job.", "jobs.", "pod.", "gpu.", "node.", "power.", "inference.", "statement.");
  const std::string_view type = record[Field::kType].text;
  return std::ranges::any_of(kFamilies, [&](auto family) { return type.starts_with(family); });
}

std::string harmless_text(const Record& record) {
  if (!names_event_type(record)) {
    return {};
  }
  auto fields = all_values<Field>();
  std::ranges::rotate(fields, std::ranges::find(fields, Field::kType));  // Descriptors go last.
  std::string json;
  for (const Field field : fields) {
    append_member(field, record[field], json);
  }
  return json + '}';
}

std::string harmless_text(std::string_view json) {
  json = trim(json).substr(0, kMaxRejectedTextBytes);
  if (!json.starts_with('{') || json.find("\"type\"") == std::string_view::npos) {
    return {};
  }
  thread_local JsonObjectParser parser;
  // A record that is cut short is closed after its last whole member.
  const std::string closed = std::string{json.substr(0, json.rfind(','))} + '}';
  for (const std::string_view candidate : {json, std::string_view{closed}}) {
    if (Record record; !parser.parse(candidate, record)) {
      return harmless_text(record);
    }
  }
  return {};
}

std::string mask_risky_quotations(std::string_view message) {
  return mask_unless(is_plain, message);
}

std::string mask_quotations(std::string_view message) {
  return mask_unless([](std::string_view) { return false; }, message);
}

bool redact(Rejection& rejection) {
  const Rejection original = rejection;
  rejection.text = harmless_text(original.text);
  const bool was_no_event = rejection.text.empty() && !original.text.empty();
  rejection.cause =
      was_no_event ? mask_quotations(original.cause) : mask_risky_quotations(original.cause);
  return rejection != original;
}

}  // namespace fleetpulse::formats
