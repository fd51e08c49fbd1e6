#pragma once

// Finds an import that would count known jobs twice, because it or an earlier one was read in the
// wrong time zone or under the wrong cluster. Such jobs are no duplicates, so they would not merge.

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <tuple>

#include "state/fold/snapshot.h"

namespace fleetpulse::answers {

/// The ends of a bounded number of an import's jobs. They are chosen by a hash of the job, and so
/// come from all of its range.
class JobEndSample {
 public:
  /// Ignores any event but an end.
  void add(const Event& event);

  /// Each is a `job.ended` without descriptors.
  const auto& ends() const { return ends_; }

 private:
  std::map<std::tuple<std::uint32_t, std::string, std::string>, Event> ends_;
};

/// Why the import should be refused, with its likely cause and what to run. Absent if it is sound.
std::optional<std::string> find_doubled_history(const state::Snapshot& snapshot,
                                                const JobEndSample& sample);

}  // namespace fleetpulse::answers
