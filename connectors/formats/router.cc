#include "connectors/formats/router.h"

#include <algorithm>

#include "base/text.h"
#include "connectors/formats/native/redaction.h"
#include "connectors/formats/scan.h"

namespace fleetpulse::formats {
namespace {

/// Whether the record is meant as a native event, even if its `type` is misspelt.
bool means_native(const Record& record) {
  return names_event_type(record) ||
         (record.has(Field::kType) && record.has(Field::kTime) &&
          (record.has(Field::kJob) || record.has(Field::kNode) || record.has(Field::kBoard)));
}

}  // namespace

void Router::begin(Format format, bool is_log) {
  format_ = format;
  formats_ = formats_for(format);
  named_log_ = format == Format::kLog ||
               (format != Format::kAuto && !formats_.empty() && formats_[0]->read_log != nullptr);
  in_log_ = is_log || named_log_;
  has_read_text_ = is_log;
  has_read_log_ = false;
}

std::optional<Rejection> Router::read_object(Origin origin, Output& output) {
  output.begin_record(origin);
  record_.clear();
  if (format_ != Format::kAuto && format_ != Format::kJson) {
    const auto object = document_.parse(origin.text);
    if (!object) {
      return native_.parse(origin.text, record_)
          .value_or(Rejection{.cause = "not valid JSON: a number is not finite, or is too large"});
    }
    if (!route(*object, output)) {
      output.reject(unclaimed());
    }
    return std::nullopt;
  }
  if (auto failure = native_.parse(origin.text, record_)) {
    return failure;
  }
  if (format_ == Format::kAuto && !means_native(record_)) {
    if (const auto object = document_.parse(origin.text); object && route(*object, output)) {
      return std::nullopt;
    }
    if (in_log_ && has_read_text_ && !record_.has(Field::kTime)) {
      output.skip(SkipReason::kUnrelatedLine);
      return std::nullopt;
    }
  }
  in_log_ = in_log_ && !record_.has(Field::kType);
  NumberReader numbers;
  output.emit(record_, numbers, origin);
  return std::nullopt;
}

bool Router::route(JsonValue object, Output& output) {
  for (const FormatEntry* format : formats_) {
    if (format->claims_object != nullptr && format->claims_object(object)) {
      format->read_object(object, output);
      return true;
    }
  }
  const bool is_log = named_log_ || (format_ == Format::kAuto && LogReader::is_envelope(object));
  if (is_log) {
    has_read_log_ = true;
    logs_.read(object, formats_, output);
  }
  return is_log;
}

bool Router::read_line(Origin origin, Output& output) {
  output.begin_record(origin);
  const std::string_view line = trim(origin.text);
  const bool detecting = format_ == Format::kAuto;
  for (const FormatEntry* format : formats_) {
    if (format->read_line != nullptr && (!detecting || format->claims_line(line))) {
      format->read_line(line, output);
      return true;
    }
  }
  in_log_ = in_log_ || (detecting && LogReader::is_log_line(line, formats_));
  if (in_log_) {
    has_read_text_ = has_read_log_ = true;
    logs_.read(line, formats_, output);
  }
  return in_log_;
}

bool Router::may_be_printed(std::string_view line) const {
  constexpr auto kSignsOfRecords = names("\"type\"", "\"MESSAGE\"", "\"message\"", "\"log\"");
  return in_log_ && has_read_text_ &&
         std::ranges::none_of(kSignsOfRecords, [&](auto sign) { return mentions(line, sign); });
}

void Router::finish(Output& output) const {
  for (const FormatEntry* format : formats_) {
    // `finish_log` has a cost, which inputs that are not logs should not pay.
    if (has_read_log_ && format->finish_log != nullptr) {
      format->finish_log(output);
    }
  }
}

Rejection Router::unclaimed() const {
  if (format_ == Format::kAuto || format_ == Format::kJson) {
    return {
        .cause =
            "not a JSON object, nor a CSV row below a header of field names; if the "
            "input is in another format, name it, and for a table without a header set columns"};
  }
  return {.cause = "not a record in the format " + quote(name_of(format_))};
}

}  // namespace fleetpulse::formats
