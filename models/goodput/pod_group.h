#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>

#include "events/gpu_indices.h"
#include "events/job_event.h"

namespace fleetpulse::goodput {

/// The pods that one job has running, read in time order. Together they are an attempt: it starts
/// with the first, and ends when the last has gone or a replacement starts after one has failed.
struct PodGroup {
  struct Pod {
    std::string node;
    double gpus = 0;
    /// Set when a peer restarts: a failure of this pod until then is part of the peer's.
    std::optional<Time> shares_failure_until;
    GpuMask indices = 0;

    bool operator==(const Pod&) const = default;
  };

  /// What one instant's pod events mean for the attempt. An end comes before a start.
  struct Change {
    std::optional<JobEvent> end;   ///< With the state of the first pod that failed.
    bool is_end_inferred = false;  ///< The end is known only from what started after it.
    bool starts = false;
  };

  std::map<std::string, Pod> running;
  double gpus = 0;  ///< Of all that are running.
  std::int64_t restart = 0;
  std::optional<JobEvent> first_failure;
  std::map<std::string, double> waiting;  ///< The GPUs of each pod that is yet to start.
  double waiting_gpus = 0;                ///< Their sum.

  /// `events` are all of one instant. Those of other types are ignored.
  Change read(std::span<const JobEvent> events);

  /// Brings `waiting` up to date with one instant. `is_new_wait` forgets the pods of earlier ones.
  void follow_waiting(std::span<const JobEvent> events, bool is_new_wait);

  bool operator==(const PodGroup&) const = default;

 private:
  std::optional<Pod> remove(const std::string& pod);
};

}  // namespace fleetpulse::goodput
