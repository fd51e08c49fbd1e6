#include "connectors/formats/format.h"

#include "base/text.h"
#include "events/limits.h"

namespace fleetpulse::formats {

Rejection unexpected_value(std::string_view field, std::string_view value,
                           std::string_view expected) {
  const std::string name{field};
  if (value.empty()) {
    return {RejectReason::kMissingField, name, name + " is missing"};
  }
  return {RejectReason::kInvalidField, name,
          name + " " + quote(value) + " is not " + std::string{expected}};
}

Rejection record_too_large() {
  return {.reason = RejectReason::kTooLarge,
          .cause = "the record is over " + std::to_string(kMaxRecordBytes / kMebibyte) + " MiB"};
}

Rejection not_utf8(std::string_view field, std::string_view value) {
  const std::string subject =
      field.empty() ? "the record" : std::string{field} + " " + quote(value);
  return {RejectReason::kMalformed, std::string{field},
          subject + " is not valid UTF-8; save or send the text as UTF-8"};
}

}  // namespace fleetpulse::formats
