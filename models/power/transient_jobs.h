#pragma once

// Which jobs a board fed during a transient, and what they did that could have caused it.

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_set>
#include <vector>

#include "events/job_event.h"
#include "models/goodput/attempt.h"
#include "models/power/profile.h"

namespace fleetpulse::power {

/// Collects the jobs of one transient.
class TransientJobs {
 public:
  using Nodes = std::unordered_set<std::string>;

  /// `nodes` are those that the board feeds, or null for the whole cluster. Both arguments must
  /// outlive this object.
  TransientJobs(Transient& transient, const Nodes* nodes);

  /// The transient, and a minute on each side.
  TimeRange window() const { return window_; }
  /// A checkpoint is reported when it ends. Reports from this time on need not be read.
  Time checkpoints_until() const { return window_.to + 30 * kMinute; }
  bool is_coinciding_checkpoint(const JobEvent& event) const;

  /// Takes an attempt that had not ended before the window.
  void add(std::string_view job, const goodput::Attempt& attempt);

  /// Gives the transient its job count and its ten largest jobs, and returns those. Their starts
  /// and stops are marked. Checkpoints are left to the caller, since finding them takes reading
  /// events.
  std::vector<FedJob>& finish();

 private:
  std::optional<double> gpus_fed(const goodput::Attempt& attempt) const;

  Transient* transient_;
  const Nodes* nodes_;
  TimeRange window_;
  std::map<std::string, FedJob> jobs_;
};

}  // namespace fleetpulse::power
