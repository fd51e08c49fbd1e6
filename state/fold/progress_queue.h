#pragma once

#include <absl/container/flat_hash_map.h>

#include <string>
#include <string_view>
#include <vector>

#include "state/tables/chunks.h"

namespace fleetpulse::state {

/// Bare reports of progress that wait for a fold, by job. A backlog is mostly these. Here each
/// takes little memory, and leaves its job's state out of the CPU cache until the fold.
class ProgressQueue {
 public:
  /// Lets the job's reports from `time` on wait here. The job must be due to be folded.
  void open(const std::string& job, Time time) { by_job_.try_emplace(job, time); }

  /// Returns false if the event must go to its job instead: it is not bare progress, the job was
  /// not opened, or the event is late or follows a gap, which may be much work to fold.
  bool take(const JobMessage& message) {
    const auto found = by_job_.find(message.job);
    if (found == by_job_.end()) {
      return false;
    }
    Waiting& waiting = found->second;
    const Duration gap = message.event.time - waiting.last;
    const std::optional report = BareProgress::of(message.event);
    if (!report || gap < Duration::zero() || gap >= kHour) {
      return false;
    }
    waiting.last = report->time;
    waiting.reports.reserve(kFewestReserved);
    waiting.reports.push_back(*report);
    return true;
  }

  /// Removes the job's reports, which are in order of time.
  std::vector<BareProgress> release(std::string_view job) {
    auto found = by_job_.extract(absl::string_view{job.data(), job.size()});
    return found ? std::move(found.mapped().reports) : std::vector<BareProgress>{};
  }

 private:
  static constexpr std::size_t kFewestReserved = 16;

  struct Waiting {
    explicit Waiting(Time from) : last(from) {}

    Time last;
    std::vector<BareProgress> reports;
  };
  absl::flat_hash_map<std::string, Waiting> by_job_;
};

}  // namespace fleetpulse::state
