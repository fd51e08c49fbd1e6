#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "base/enum_names.h"
#include "base/http/message.h"
#include "base/http/problem.h"

namespace fleetpulse::http {

/// "; did you mean 'x'?" where one of `known` is close to `name`, and otherwise nothing.
std::string suggestion(std::string_view name, std::span<const std::string_view> known);

/// The Problem of giving `field` a `value` that is none of `known`.
Problem unknown_value(std::string_view field, std::string_view value,
                      std::span<const std::string_view> known);

/// A request's named values. An empty one is absent, as a blank form field is. Each getter throws
/// a Problem that names the field.
class Parameters {
 public:
  explicit Parameters(Fields values = {}) : values_(std::move(values)) {}

  const Fields& values() const { return values_; }

  std::optional<std::string> text(std::string_view name) const;
  std::optional<std::int64_t> integer(std::string_view name, std::int64_t least,
                                      std::int64_t most) const;

  template <class Enum>
  std::optional<Enum> choice(std::string_view name) const {
    const std::optional<std::string> given = text(name);
    if (given && !from_name<Enum>(*given)) {
      throw unknown_value(name, *given, kNames<Enum>);
    }
    return given ? from_name<Enum>(*given) : std::nullopt;
  }

 private:
  Fields values_;
};

}  // namespace fleetpulse::http
