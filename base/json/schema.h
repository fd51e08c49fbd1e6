#pragma once

#include <functional>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>

#include "base/json/object.h"

namespace fleetpulse::json {

/// A JSON Schema, of draft 2020-12.
using Schema = nlohmann::ordered_json;

/// The named schemas of one document, to which its other schemas refer.
class Definitions {
 public:
  /// `path` is where the document will keep them, such as `#/$defs/`.
  Definitions(std::string path, Schema& by_name) : path_(std::move(path)), by_name_(by_name) {}

  /// Defines `name`, and gives a reference to it. Throws std::logic_error if it names another.
  Schema define(std::string_view name, const Schema& schema);

  /// The schema of the one value that `write` gives its sink.
  Schema schema_of(const std::function<void(Sink&)>& write);

 private:
  std::string path_;
  Schema& by_name_;
};

/// Makes a schema on demand, so that declaring a route needs no JSON library.
using Shape = std::function<void(Definitions& definitions, Schema& into)>;

/// The shape of what `write` gives its sink.
Shape shape_of(std::function<void(Sink&)> write);

/// The shape of any `Value`, as `put` writes it.
template <class Value, class Describe = Plain>
Shape shape_of(Describe describe = {}) {
  return shape_of([describe](Sink& sink) { put(sink, Value{}, describe); });
}

}  // namespace fleetpulse::json
