#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "events/job_event.h"

namespace fleetpulse::goodput {

/// Why training stopped, by the errors that the job reported since its last progress.
struct Failure {
  JobError error = JobError::kOther;  ///< The likeliest root cause among them.
  std::string detail;                 ///< The `reason` of that error.
  std::optional<Time> first_failed;   ///< Of the earliest error that names a rank or a node.
  std::optional<std::int32_t> rank;   ///< Absent, as is `node`, if several nodes tie for first.
  std::string node;

  /// Takes in a `job.error`. Errors come in time order.
  void add(const JobEvent& event);

  /// Such as "CUDA out of memory; rank 13 on gx011 failed first".
  std::string reason() const;

  /// `node`, unless the error is one that the program would have had on any node.
  const std::string& suspect_node() const;

  bool operator==(const Failure&) const = default;
};

}  // namespace fleetpulse::goodput
