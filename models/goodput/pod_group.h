#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>

#include "events/job_event.h"

namespace fleetpulse::goodput {

/// The pods that one job has running, read in time order. Together they are an attempt: it starts
/// with the first, and ends when the last has gone or a replacement starts after one has failed.
struct PodGroup {
  struct Pod {
    std::string node;
    double gpus = 0;

    bool operator==(const Pod&) const = default;
  };

  /// What one instant's pod events mean for the attempt. An end comes before a start.
  struct News {
    std::optional<JobEvent> end;  ///< With the state of the first pod that failed.
    bool was_not_seen = false;    ///< The end is known only from what started after it.
    bool starts = false;
  };

  std::map<std::string, Pod> running;
  double gpus = 0;  ///< Of them all.
  std::int64_t restart = 0;
  std::optional<JobEvent> first_failure;

  /// `events` are all of one instant. Those of other types are ignored.
  News read(std::span<const JobEvent> events);

  bool operator==(const PodGroup&) const = default;

 private:
  /// Whether it was running.
  bool remove(const std::string& pod);
};

}  // namespace fleetpulse::goodput
