#pragma once

#include <span>

#include "models/goodput/account.h"
#include "state/tables/job_timeline.h"

namespace fleetpulse::state {

/// Keeps one job's rows of `kInterruptions` up to date: `note` what a fold changes, then `write`.
/// It costs nothing while a job only trains, and otherwise reads only the affected attempts.
class InterruptionIndexer {
 public:
  /// Slices that were added or withdrawn, with the accounts that they are booked under.
  void note(std::span<const goodput::Slice> slices, const goodput::Accounts& accounts);

  /// Also erases the rows of the account that was replaced.
  void note(const goodput::Amendment& amendment, Store& store, JobKey key);

  /// The job's slices must be stored already. `accounts` are all of the job's.
  void write(const goodput::Accounts& accounts, Store& store, JobKey key, const Rules& rules) const;

 private:
  std::size_t first_affected(const goodput::Accounts& accounts, const Rules& rules) const;

  Time changed_from_ = kDistantFuture;
  Time earliest_repeated_fault_ = kDistantFuture;
  bool changes_training_ = false;
};

}  // namespace fleetpulse::state
