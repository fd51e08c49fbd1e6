#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "events/event.h"
#include "events/rejection.h"

namespace fleetpulse::formats {

/// What a decoder needs to know that the bytes do not say.
struct DecodeOptions {
  Time arrival;                          ///< An event over a day later than this is rejected.
  std::string cluster{kDefaultCluster};  ///< For events that name none.
  std::string time_zone = "UTC";         ///< For times that have none: an IANA name.
};

/// Receives what a decoder finds, in the order of the input.
class EventSink {
 public:
  virtual ~EventSink() = default;

  /// `line` is where the event begins in its message, body or file, from 1.
  virtual void accept(Event&& event, std::int64_t line) = 0;
  virtual void reject(Rejection&& rejection) = 0;
};

}  // namespace fleetpulse::formats
