#pragma once

// All JSON that fleetpulse writes comes from here. Bytes that are not UTF-8 become U+FFFD, and a
// number that is not finite becomes null.

#include <functional>
#include <initializer_list>
#include <string>
#include <utility>
#include <variant>

#include "base/json/object.h"

namespace fleetpulse::json {

/// Appends the one value that `write` gives its sink.
void append(std::string& out, const std::function<void(Sink&)>& write);

/// The object that `fields` names, and a newline.
std::string to_line(const Fields& fields);

using Scalar = std::variant<bool, std::int64_t, double, std::string>;

/// A flat object and a newline, for a command's short result. Empty text is null.
std::string flat_line(std::initializer_list<std::pair<std::string_view, Scalar>> fields);

/// `value` as `put` understands it, and a newline.
template <class Value, class Describe>
std::string to_line(const Value& value, const Describe& describe) {
  std::string line;
  append(line, [&](Sink& sink) { put(sink, value, describe); });
  line += '\n';
  return line;
}

}  // namespace fleetpulse::json
