#pragma once

// A document's fields are named once, in a function that describes it:
//
//     void describe_board(json::Object& out, const Board& board) {
//       out.name("Board");
//       out.field("load_watts", board.load_watts, "At its reading of least headroom");
//       out.field("meters", board.meters, describe_meter);
//     }
//
// Run on a value, that function writes JSON (writer.h). Run on a default value, it writes the
// schema (schema.h) from the C++ types. It must therefore work on a default value, and name the
// same fields whatever the value: a field that comes and goes is an optional.

#include <concepts>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <ranges>
#include <string>
#include <string_view>
#include <type_traits>
#include <variant>

#include "base/enum_names.h"
#include "base/json/sink.h"

namespace fleetpulse::json {

class Object;

/// Names the fields of an object whose value it already holds.
using Fields = std::function<void(Object&)>;

/// In place of a describing function, for values that hold no objects.
struct Plain {};

template <class Describe>
concept Describer = !std::convertible_to<Describe, std::string_view>;

/// Gives `value` to `sink`. These are understood, nested to any depth:
///
/// | Type                                   | JSON                            |
/// |----------------------------------------|---------------------------------|
/// | what `describe(Object&, value)` takes  | an object                       |
/// | bool, numbers, strings, their variants | themselves                      |
/// | Time; Duration; an enum with kNames    | RFC 3339; seconds; its name     |
/// | optional, pointer                      | the value, or null              |
/// | EnumMap                                | an object with each name        |
/// | a map by string or enum                | an object with the keys it has  |
/// | any other range                        | an array                        |
template <class Value, class Describe>
void put(Sink& sink, const Value& value, const Describe& describe);

/// One JSON object, being described. `about` is a field's description in the API's reference.
class Object {
 public:
  explicit Object(Sink& sink) : sink_(sink) {}

  /// The name of this object's type, in the schema and so in generated clients.
  void name(std::string_view type_name) { sink_.name_object(type_name); }

  /// Makes a field that follows a CSV column: `out.column({kCounts}).field("attempts", attempts)`.
  /// A map by enum gives a column for each name. A field within an array gives the items' sum.
  Object& column(const Column& column) {
    sink_.column(column);
    return *this;
  }

  template <class Value, Describer Describe>
  void field(std::string_view key, const Value& value, const Describe& describe,
             std::string_view about = {}) {
    if (begin_field(key, about)) {
      put(sink_, value, describe);
    }
  }

  template <class Value>
  void field(std::string_view key, const Value& value, std::string_view about = {}) {
    field(key, value, Plain{}, about);
  }

  /// A field whose value is the object that `fields` names.
  void object(std::string_view key, const Fields& fields, std::string_view about = {});

  /// The keys that `fields` names are left out unless `is_present`.
  void omitted_unless(bool is_present, const Fields& fields);

  /// The keys that `fields` names are null unless `is_known`. It runs in either case.
  void null_unless(bool is_known, const Fields& fields);

  /// A field whose key is left out if the optional or pointer is empty.
  template <class Optional, class... Rest>
  void field_if_present(std::string_view key, const Optional& value, const Rest&... rest) {
    fields_if_present(value, [&](Object& out, const auto& held) { out.field(key, held, rest...); });
  }

  /// The fields that `describe` names for the optional's or pointer's value, if it has one.
  template <class Optional, class Describe>
  void fields_if_present(const Optional& value, const Describe& describe) {
    omitted_unless(static_cast<bool>(value), [&](Object& out) {
      if (value) {
        describe(out, *value);
      } else {
        describe(out, std::remove_cvref_t<decltype(*value)>{});
      }
    });
  }

 private:
  /// Returns whether the field's value is to follow.
  bool begin_field(std::string_view key, std::string_view about);

  Sink& sink_;
  bool may_omit_ = false;
  bool may_be_null_ = false;
  bool is_null_ = false;
};

/// Null for empty text.
inline std::optional<std::string_view> or_null(std::string_view text) {
  return text.empty() ? std::nullopt : std::optional{text};
}

/// Null unless `is_known`.
template <class Value>
std::optional<Value> known_if(bool is_known, Value value) {
  return is_known ? std::optional{std::move(value)} : std::nullopt;
}

/// The counts that are not zero.
template <class Enum, class Count>
std::map<Enum, Count> nonzero(const EnumMap<Enum, Count>& counts) {
  std::map<Enum, Count> kept;
  for (const Enum key : all_values<Enum>()) {
    if (counts[key] != 0) {
      kept[key] = counts[key];
    }
  }
  return kept;
}

namespace detail {

template <class Value>
void put_scalar(Sink& sink, const Value& value) {
  if constexpr (std::same_as<Value, bool>) {
    sink.boolean(value);
  } else if constexpr (std::integral<Value>) {
    sink.integer(static_cast<std::int64_t>(value));
  } else if constexpr (std::floating_point<Value>) {
    sink.number(value);
  } else if constexpr (std::is_enum_v<Value>) {
    sink.text(name_of(value), kNames<Value>);
  } else if constexpr (std::same_as<Value, Time>) {
    sink.time(value);
  } else if constexpr (std::same_as<Value, Duration>) {
    sink.number(to_seconds(value));
  } else if constexpr (std::same_as<Value, std::monostate>) {
    sink.null();
  } else {
    static_assert(std::convertible_to<Value, std::string_view>, "give a function to describe it");
    sink.text(value, {});
  }
}

template <class Optional, class Describe>
void put_optional(Sink& sink, const Optional& value, const Describe& describe) {
  if (sink.wants_schema()) {
    sink.any_of(2);
    put(sink, std::remove_cvref_t<decltype(*value)>{}, describe);
    sink.null();
  } else if (value) {
    put(sink, *value, describe);
  } else {
    sink.null();
  }
}

template <class Range, class Describe>
void put_array(Sink& sink, const Range& items, const Describe& describe) {
  sink.begin_array();
  if (sink.wants_schema()) {
    put(sink, std::ranges::range_value_t<Range>{}, describe);
  } else {
    for (const auto& item : items) {
      put(sink, item, describe);
    }
  }
  sink.end_array();
}

template <class Map, class Describe>
void put_map(Sink& sink, const Map& map, const Describe& describe) {
  using Key = Map::key_type;
  sink.begin_object();
  if (sink.wants_schema()) {
    if constexpr (std::is_enum_v<Key>) {
      sink.any_key(kNames<Key>);
    } else {
      sink.any_key({});
    }
    put(sink, typename Map::mapped_type{}, describe);
  } else {
    for (const auto& [key, value] : map) {
      if constexpr (std::is_enum_v<Key>) {
        Object{sink}.field(name_of(key), value, describe);
      } else {
        Object{sink}.field(key, value, describe);
      }
    }
  }
  sink.end_object();
}

template <class Value, class Describe>
void put_other(Sink& sink, const Value& value, const Describe& /*describe*/) {
  put_scalar(sink, value);
}

template <class... Values, class Describe>
void put_other(Sink& sink, const std::variant<Values...>& value, const Describe& describe) {
  if (sink.wants_schema()) {
    sink.any_of(sizeof...(Values));
    (put(sink, Values{}, describe), ...);
  } else {
    std::visit([&](const auto& held) { put(sink, held, describe); }, value);
  }
}

template <class Enum, class Value, class Describe>
void put_other(Sink& sink, const EnumMap<Enum, Value>& map, const Describe& describe) {
  sink.begin_object();
  for (const Enum key : all_values<Enum>()) {
    Object{sink}.field(name_of(key), map[key], describe);
  }
  sink.end_object();
}

}  // namespace detail

template <class Value, class Describe>
void put(Sink& sink, const Value& value, const Describe& describe) {
  if constexpr (std::invocable<const Describe&, Object&, const Value&>) {
    sink.begin_object();
    Object object{sink};
    describe(object, value);
    sink.end_object();
  } else if constexpr (std::convertible_to<Value, std::string_view>) {
    detail::put_scalar(sink, value);
  } else if constexpr (requires { typename Value::mapped_type; }) {
    detail::put_map(sink, value, describe);
  } else if constexpr (std::ranges::range<const Value>) {
    detail::put_array(sink, value, describe);
  } else if constexpr (requires { *value; }) {
    detail::put_optional(sink, value, describe);
  } else {
    detail::put_other(sink, value, describe);
  }
}

}  // namespace fleetpulse::json
