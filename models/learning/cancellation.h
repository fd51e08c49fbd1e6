#pragma once

#include <stdexcept>
#include <stop_token>

namespace fleetpulse::learning {

/// Thrown by a training that was asked to stop.
class Cancelled : public std::runtime_error {
 public:
  Cancelled() : std::runtime_error("training was stopped") {}
};

inline void throw_if_stopped(const std::stop_token& stop) {
  if (stop.stop_requested()) {
    throw Cancelled();
  }
}

}  // namespace fleetpulse::learning
