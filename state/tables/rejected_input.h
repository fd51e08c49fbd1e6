#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "base/time.h"
#include "events/rejection.h"

namespace fleetpulse::state {

/// Where a piece of input came from.
struct Origin {
  std::string source;                     ///< A topic, a file's name, or `http`.
  std::optional<std::int32_t> partition;  ///< Only Kafka has a partition and an offset.
  std::optional<std::int64_t> offset;

  bool operator==(const Origin&) const = default;
};

/// A rejection as it is kept for `/v1/rejected`.
struct RejectedInput {
  Origin origin;
  Time received;
  Rejection rejection;

  bool operator==(const RejectedInput&) const = default;
};

}  // namespace fleetpulse::state
