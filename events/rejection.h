#pragma once

#include <cstdint>
#include <string>

#include "base/enum_names.h"

namespace fleetpulse {

/// Few and fixed, since each is a metric label.
enum class RejectReason : std::uint8_t {
  kMalformed,
  kUnknownType,
  kMissingField,
  kInvalidField,
  kFutureTime,
  kTooLarge,
  kSealed,  ///< It falls in a stretch of its job that retention has sealed.
};
template <>
inline constexpr auto kNames<RejectReason> =
    names("malformed", "unknown_type", "missing_field", "invalid_field", "future_time", "too_large",
          "sealed");

/// A piece of input that could not be used. Its strings are valid UTF-8.
struct Rejection {
  RejectReason reason = RejectReason::kMalformed;
  std::string field;      ///< The field at fault, if there is one.
  std::string cause;      ///< For people: what is wrong, with the value.
  std::int64_t line = 0;  ///< Where it begins in its message, body or file, from 1.
  std::string text;       ///< The input itself, cut short if it is very long.

  bool operator==(const Rejection&) const = default;
};

}  // namespace fleetpulse
