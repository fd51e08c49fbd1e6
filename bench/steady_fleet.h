#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/time.h"

namespace fleetpulse::bench {

/// Synthetic jobs that all start together and never end, so that only their age changes. Each
/// reports its progress every minute and a checkpoint every half hour, with about 210 bytes of JSON
/// that repeat its main descriptors, as a simple producer would.
class SteadyFleet {
 public:
  static constexpr Time kStart{std::chrono::seconds{1'767'225'600}};

  explicit SteadyFleet(int jobs) : jobs_(jobs) {}

  /// The messages of the next minute, one event each. They last until the next call.
  const std::vector<std::string>& next_minute();

  Duration age() const { return minute_ * kMinute; }
  std::int64_t step() const { return minute_ * kStepsPerMinute; }

 private:
  static constexpr std::int64_t kStepsPerMinute = 20;

  int jobs_;
  std::int64_t minute_ = 0;
  std::vector<std::string> messages_;
};

}  // namespace fleetpulse::bench
