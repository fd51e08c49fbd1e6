#include "connectors/formats/format.h"

#include <utility>

#include "connectors/formats/limits.h"
#include "connectors/formats/text.h"

namespace fleetpulse::formats {

void Output::emit(const Record& record, NumberReader& numbers, Origin origin) {
  Event event;
  const Time arrival = options_.arrival + input_.waited();
  if (auto rejection = builder_.build(record, numbers, options_, arrival, event)) {
    reject(std::move(*rejection), origin);
  } else {
    sink_.accept(std::move(event), origin.line);
  }
}

void Output::reject(Rejection rejection, Origin origin) {
  rejection.line = origin.line;
  rejection.text = to_valid_utf8(trim(origin.text), kMaxRejectedTextBytes);
  sink_.reject(std::move(rejection));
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
