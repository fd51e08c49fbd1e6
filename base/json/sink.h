#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "base/time.h"

namespace fleetpulse::json {

using Choices = std::span<const std::string_view>;

/// Makes a field a column of the document's CSV form.
struct Column {
  int group = 0;  ///< Columns are ordered by this, and then as they were declared.
  std::string_view heading = "{}";  ///< `{}` stands for the field's key.
  /// The field is the next with this key, at any depth. By default it is the very next.
  std::string_view key;
};

/// Takes a document token by token. One sink writes it as JSON text, and another as the JSON Schema
/// of all documents of its shape. Describe documents with object.h, not with this.
class Sink {
 public:
  virtual ~Sink() = default;

  /// A schema sink is given one default value for each optional and each list, whatever they hold.
  virtual bool wants_schema() const = 0;

  virtual void null() = 0;
  virtual void boolean(bool value) = 0;
  virtual void integer(std::int64_t value) = 0;
  virtual void number(double value) = 0;
  /// `choices` are all the values that it can have, or none for free text.
  virtual void text(std::string_view value, Choices choices) = 0;
  virtual void time(Time value) = 0;

  virtual void begin_object() = 0;
  virtual void key(std::string_view name, std::string_view about, bool is_required) = 0;
  virtual void end_object() = 0;
  virtual void begin_array() = 0;
  virtual void end_array() = 0;

  // The rest matter only to a schema.

  /// Names the object that has begun.
  virtual void name_object(std::string_view /*name*/) {}
  /// The object that has begun may have any keys among `choices`. The next value is each one's.
  virtual void any_key(Choices /*choices*/) {}
  /// The next value is any one of the `count` values that follow.
  virtual void any_of(std::size_t /*count*/) {}
  /// Matters only to a sink that gathers CSV columns.
  virtual void column(const Column& /*column*/) {}
};

}  // namespace fleetpulse::json
