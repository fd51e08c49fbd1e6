#include "connectors/formats/input/lines.h"

#include "base/text.h"
#include "connectors/formats/format.h"
#include "events/limits.h"

namespace fleetpulse::formats {

bool for_each_line(Input& input, Output& output,
                   const std::function<void(std::string_view)>& read) {
  bool is_line_whole = true;
  while (input.has(0)) {
    const std::string_view whole = input.line_at(0, kMaxRecordBytes);
    output.begin_record({input.line(), whole});
    std::string_view line = whole;
    take_prefix(line, kByteOrderMark);  // Files joined with cat keep their marks.
    if (whole.size() == kMaxRecordBytes) {
      output.reject(record_too_large());
    } else if (line = trim(line); !line.empty()) {
      read(line);
    }
    input.consume(whole.size());
    skip_rest_of_line(input);
    is_line_whole = input.has(0);
    input.consume(1);
  }
  return is_line_whole;
}

void skip_rest_of_line(Input& input) {
  while (input.has(0) && !is_line_break(input.peek(0))) {
    input.consume(input.line_at(0, kMaxLineBytes).size());
  }
}

}  // namespace fleetpulse::formats
