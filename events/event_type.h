#pragma once

#include <cstddef>
#include <cstdint>
#include <stdexcept>
#include <string_view>

#include "base/enum_names.h"
#include "base/text.h"

namespace fleetpulse {

/// Every value of an event's `type`: each `JobEventType`, each `NodeEventType`, and then one type
/// for each further alternative of `Event::body`.
inline constexpr auto kEventTypes =
    names("job.checkpoint", "job.degraded", "job.ended", "job.paused", "job.progress",
          "job.resumed", "job.started", "job.submitted", "pod.ended", "pod.started", "job.error",
          "gpu.fault", "gpu.repaired", "node.state", "node.maintenance", "gpu.last_xid",
          "power.reading", "inference.sample", "gpu.sample", "jobs.listed", "statement.closed",
          "feed.heard", "history.changed");

/// A set of event types, written as their names with spaces between: `"job.ended pod.*"`. A name
/// that matches no type fails to compile.
class EventTypeSet {
 public:
  constexpr EventTypeSet() = default;
  consteval EventTypeSet(const char* patterns) {  // NOLINT(google-explicit-constructor)
    for (std::string_view rest = patterns; !rest.empty();) {
      bits_ |= matching(take_until(rest, ' '));
    }
  }

  /// `type` is a position in `kEventTypes`.
  constexpr bool contains(std::size_t type) const { return ((bits_ >> type) & 1) != 0; }
  constexpr bool includes(EventTypeSet other) const { return (other.bits_ & ~bits_) == 0; }
  constexpr bool empty() const { return bits_ == 0; }

 private:
  static constexpr std::uint64_t matching(std::string_view pattern) {
    const std::string_view prefix = pattern.substr(0, pattern.size() - 1);
    std::uint64_t bits = 0;
    for (std::size_t type = 0; type < kEventTypes.size(); ++type) {
      const std::string_view name = kEventTypes[type];
      if (pattern.ends_with('*') ? name.starts_with(prefix) : name == pattern) {
        bits |= std::uint64_t{1} << type;
      }
    }
    return bits != 0 ? bits : throw std::logic_error("no event type has this name");
  }

  std::uint64_t bits_ = 0;
};

/// The types of a `JobEvent`.
inline constexpr EventTypeSet kJobEventTypes = "job.* pod.*";

}  // namespace fleetpulse
