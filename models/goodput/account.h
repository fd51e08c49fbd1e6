#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "models/goodput/attempt.h"
#include "models/goodput/interruptions.h"
#include "models/goodput/lost_work.h"
#include "models/goodput/totals.h"
#include "models/goodput/wait.h"

namespace fleetpulse::goodput {

/// An attempt, with what faults and later attempts say about it: all that a Ledger needs to book
/// its slices.
struct Account {
  Attempt attempt;
  Cut cut_in_job;  ///< Made by later attempts of the job.
  Cut cut_in_run;  ///< Made by later attempts of the run.

  std::vector<Interruption> interruptions;
  std::vector<Loss> losses;
  Bucket tail_bucket = Bucket::kUnreported;  ///< Where slices of Part::kTail go.
  bool is_unreported = false;                ///< It completed, and no step ever rose.
  double assumed_goodput = 0;                ///< The share of unreported time taken as useful.
  std::vector<TimeRange> outages;            ///< Of the cluster's feed, during the attempt.
  bool is_only_wait = false;                 ///< See `account_of`. Such accounts are never stored.

  Labels labels() const;

  bool operator==(const Account&) const = default;
};

/// The account under which a wait is booked: an attempt of no length, which is not counted as one.
Account account_of(Wait wait);

/// One job's accounts in time order. Each is replaced when it changes, so readers can share them.
using Accounts = std::vector<std::shared_ptr<const Account>>;

/// The position of the last account that starts by `time`, or 0.
std::size_t account_at(const Accounts& accounts, Time time);

/// One account replaced by another. `before` is null for a new attempt, and `after` for one that a
/// late event has done away with.
struct Amendment {
  std::size_t index = 0;
  std::shared_ptr<const Account> before;
  std::shared_ptr<const Account> after;
};

/// Replaces the accounts from `first` on with those of `attempts`, finds their interruptions and
/// losses, and carries their cuts back to earlier attempts. Returns what changed, latest first.
std::vector<Amendment> settle(Accounts& accounts, std::size_t first, std::vector<Attempt> attempts,
                              const reliability::FatalFaults& faults,
                              std::span<const TimeRange> outages, const Rules& rules);

/// Sets the cut that later attempts of the same run, in any job, make in one attempt.
Amendment cut_by_run(Accounts& accounts, std::size_t index, Cut cut);

}  // namespace fleetpulse::goodput
