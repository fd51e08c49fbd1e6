#pragma once

#include <cstdint>
#include <string>

#include "base/enum_names.h"

namespace fleetpulse {

/// Why input was rejected. The values are few and fixed, since each is a metric label.
enum class RejectReason : std::uint8_t {
  kMalformed,
  kUnknownType,
  kMissingField,
  kInvalidField,
  kFutureTime,
  kTooLarge,
  kSealed,  ///< The event falls in a part of its job's timeline that retention has sealed.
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
  std::int64_t line = 0;  ///< Where the input begins in its message, body or file, from 1.
  std::string text;       ///< The part of the input that is safe to show. May be empty.

  bool operator==(const Rejection&) const = default;
};

}  // namespace fleetpulse
