#pragma once

#include <memory>
#include <optional>
#include <string_view>

#include "connectors/formats/native/record.h"
#include "events/rejection.h"

namespace fleetpulse::formats {

/// Whether `token` is a number, `true`, `false` or `null`. Python's `NaN` and `Infinity` count as
/// numbers, so that one in a field that is ignored, such as a loss, does not cost the event.
bool is_json_literal(std::string_view token);

/// For an object deeper than `kMaxNesting`.
Rejection nested_too_deep();

/// Parses one JSON object at a time.
class JsonObjectParser {
 public:
  JsonObjectParser();
  ~JsonObjectParser();

  /// Adds the object's known fields to `record`, as views that last until the next call. Fails,
  /// without a line and text, unless `text` is one well-formed object and nothing else.
  std::optional<Rejection> parse(std::string_view text, Record& record);

 private:
  class Implementation;
  std::unique_ptr<Implementation> implementation_;
};

}  // namespace fleetpulse::formats
