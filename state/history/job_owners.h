#pragma once

#include <map>
#include <string>

#include "events/erased_users.h"
#include "state/tables/job_timeline.h"

namespace fleetpulse::state {

/// Whose a job was at each time. A trainer's events seldom say, and a scheduler may give the id to
/// another user's job later.
class JobOwners {
 public:
  /// Reads what the job's last fold found.
  JobOwners(const View& view, JobKey key);

  void add(const JobEvent& event);

  bool has_any_of(const ErasedUsers& users) const;

  /// Whether the user that `stated` names, or else the job's user at `time`, is one of `users`.
  bool is_erased(Name stated, Time time, const ErasedUsers& users) const;

  /// Masks the event if it is an erased user's. Returns whether that changed it.
  bool mask(JobEvent& event, const ErasedUsers& users) const;

 private:
  void add(Time from, Name user);

  std::map<Time, std::string> users_;  // By when each was stated.
};

}  // namespace fleetpulse::state
