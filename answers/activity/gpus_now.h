#pragma once

// What samples say of the present: of one running attempt, and of a cluster's GPUs.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "models/activity/diagnosis.h"
#include "state/fold/snapshot.h"

namespace fleetpulse::answers {

/// How the attempt was doing at `time`, which is now or its end. Absent without samples.
std::optional<activity::Diagnosis> diagnose(const state::Snapshot& snapshot,
                                            std::string_view cluster, std::string_view job,
                                            const goodput::Attempt& attempt, Time time);

/// The GPU that differs from the rest in a running attempt that has been hung `since`.
std::optional<activity::GpuName> suspect_gpu(const state::Snapshot& snapshot,
                                             std::string_view cluster, std::string_view job,
                                             const goodput::Attempt& attempt, Time since);

struct UnheldNode {
  std::string cluster;
  std::string node;
  std::vector<std::string> gpus;
  std::int64_t busy = 0;  ///< How many of them are in use all the same.
};

/// Counts each GPU by its latest sample, if that is from the last ten minutes.
struct GpusNow {
  std::int64_t busy = 0;
  std::int64_t idle = 0;
  std::int64_t unheld = 0;
  std::int64_t unattributed = 0;
  std::vector<UnheldNode> unheld_nodes;

  bool has_any() const { return busy + idle + unheld + unattributed > 0; }
  void add_cluster(const state::Snapshot& snapshot, const std::string& cluster);
};

}  // namespace fleetpulse::answers
