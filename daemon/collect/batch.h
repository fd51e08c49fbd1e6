#pragma once

#include <cstdint>
#include <functional>
#include <stop_token>
#include <string>
#include <vector>

#include "events/event.h"
#include "events/rejection.h"

namespace fleetpulse::collect {

/// Some of what one collector has read.
struct Batch {
  std::string collector;
  std::vector<Event> events;
  std::vector<Rejection> rejections;

  /// The events as native JSON, one a line.
  std::string body() const;
};

/// Returns once a batch is durable, with how many of its events were refused. Throws if it may not
/// be durable, or soon after a stop is requested. Each collector's thread calls it.
using Destination = std::function<std::int64_t(const Batch&, const std::stop_token&)>;

}  // namespace fleetpulse::collect
