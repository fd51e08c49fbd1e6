#pragma once

// The two ways to totals: by labels from the stored hours and days, or job by job from slices.

#include <functional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "daemon/pipeline/snapshot.h"
#include "models/goodput/account.h"
#include "state/job_timeline.h"
#include "state/totals.h"

namespace fleetpulse::query {

using TotalsVisitor = std::function<void(Time, const goodput::Labels&, const goodput::Totals&)>;

/// Visits the cluster's stored totals, and then its running attempts' tails by `tail_period`.
void visit_totals(const pipeline::Snapshot& snapshot, const std::string& cluster,
                  const state::TotalsQuery& query, Duration tail_period,
                  const TotalsVisitor& visit);

/// One job as a snapshot has it.
struct StoredJob {
  state::JobKey key;
  goodput::Accounts accounts;
  const goodput::RunningAttempt* running = nullptr;
};

/// The totals within `range` of the job's waits that ended without an attempt.
goodput::Totals totals_of_waits(const state::View& view, state::JobKey key, TimeRange range = {});

/// Finds the jobs of one cluster. `snapshot` and `cluster`, which is one of its own, must outlive
/// it. For one thread at a time.
class JobFinder {
 public:
  JobFinder(const pipeline::Snapshot& snapshot, const std::string& cluster);

  const goodput::RunningAttempt* running(std::string_view job) const;

  /// `job` must outlive the result. A job that is not known has no accounts.
  StoredJob load(std::string_view job) const;

  /// Those with an attempt that waited or ran in `range`, in order.
  std::vector<std::string> active_during(TimeRange range) const;

  /// Visits the job's slices that end after `from`, with the position of each one's account. A
  /// running attempt's tail is among them; an ended one's is in its account.
  void visit_slices(const StoredJob& job, Time from,
                    const std::function<void(const goodput::Slice&, std::size_t)>& visit) const;

  /// One for each of the job's accounts.
  std::vector<goodput::Ledger> ledgers(const StoredJob& job, Duration period,
                                       TimeRange range) const;

 private:
  const pipeline::Snapshot& snapshot_;
  const std::string& cluster_;
  mutable std::unordered_map<std::string_view, const goodput::RunningAttempt*>
      running_;  // Filled when it is first needed.
};

}  // namespace fleetpulse::query
