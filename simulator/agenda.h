#pragma once

#include <cstddef>
#include <cstdint>
#include <queue>
#include <tuple>
#include <vector>

#include "base/time.h"

namespace fleetpulse::simulator {

/// What an alarm is for, and what its subject is the index of.
enum class Task : std::uint8_t {
  kWakeJob,           ///< job
  kSchedule,          ///< pool
  kAnnounceNodes,     ///< nothing
  kDrawFault,         ///< nothing
  kRetryFault,        ///< node
  kDrawRackOutage,    ///< nothing
  kRepeatFaultLine,   ///< node
  kRepair,            ///< node
  kDrawNoise,         ///< nothing
  kBeginMaintenance,  ///< pod
  kEndMaintenance,    ///< pod
  kReadPower,         ///< nothing
  kSampleGpus,        ///< nothing
};

struct Alarm {
  Time time;
  std::uint64_t serial = 0;  ///< Counts from 1, and orders the alarms of one instant.
  std::uint32_t subject = 0;
  Task task = Task::kWakeJob;
};

/// Everything that is due to happen, earliest first.
class Agenda {
 public:
  /// Returns the alarm's serial.
  std::uint64_t add(Time time, Task task, std::size_t subject = 0) {
    alarms_.push({time, ++serial_, static_cast<std::uint32_t>(subject), task});
    return serial_;
  }

  bool has_any_before(Time end) const { return !alarms_.empty() && alarms_.top().time < end; }

  Alarm take() {
    const Alarm next = alarms_.top();
    alarms_.pop();
    return next;
  }

 private:
  struct Later {
    bool operator()(const Alarm& left, const Alarm& right) const {
      return std::tie(left.time, left.serial) > std::tie(right.time, right.serial);
    }
  };

  std::priority_queue<Alarm, std::vector<Alarm>, Later> alarms_;
  std::uint64_t serial_ = 0;
};

}  // namespace fleetpulse::simulator
