#pragma once

// The two ways to totals: by labels from the stored hours and days, or job by job from slices.

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "models/goodput/account.h"
#include "state/fold/snapshot.h"
#include "state/tables/job_timeline.h"
#include "state/tables/totals.h"

namespace fleetpulse::answers {

/// A range cut into parts at the given times, which are inside it and in order.
std::vector<TimeRange> parts_of(TimeRange range, std::span<const Time> cuts);

/// Parts of a range, divided into what stored totals hold and what only slices can give.
struct StoredAndRagged {
  /// Totals are stored for each UTC hour or day (`period`).
  StoredAndRagged(std::span<const TimeRange> parts, Duration period);

  std::vector<TimeRange> stored;  ///< Whole periods.
  std::vector<TimeRange> ragged;  ///< What is left at either end of a part.
};

/// From the hour of the cluster's first event to the end of this hour, or of its last event's.
TimeRange stored_hours(const state::Snapshot& snapshot, const std::string& cluster);

/// `range`, with an end that lies beyond the cluster's `stored_hours` moved out to a whole day. The
/// totals are the same, and are read from fewer rows.
TimeRange widened(const state::Snapshot& snapshot, const std::string& cluster, TimeRange range);

using TotalsVisitor = std::function<void(Time, const goodput::Labels&, const goodput::Totals&)>;

/// Visits totals, each with its start, that together cover exactly `query.range`. Running attempts'
/// tails are included, by `tail_period`. No total reaches across any of `cuts`, which are in order.
void visit_totals(const state::Snapshot& snapshot, const std::string& cluster,
                  const state::TotalsQuery& query, Duration tail_period, const TotalsVisitor& visit,
                  std::span<const Time> cuts = {});

/// Like `visit_totals`, from far fewer rows. Of the labels, only the user can be relied on.
void visit_totals_by_user(const state::Snapshot& snapshot, const std::string& cluster,
                          TimeRange range, const TotalsVisitor& visit);

/// Visits what stored totals lack: running attempts' tails, and all of the ragged parts.
void visit_unstored_totals(const state::Snapshot& snapshot, const std::string& cluster,
                           const StoredAndRagged& parts, state::Detail detail, Duration period,
                           const TotalsVisitor& visit);

/// One job as a snapshot has it.
struct StoredJob {
  state::JobKey key;
  goodput::Accounts accounts;
  const goodput::RunningAttempt* running = nullptr;
};

/// The totals of the job's waits that ended without an attempt.
goodput::Totals totals_of_waits(const state::View& view, state::JobKey key);

/// Finds the jobs of one of the snapshot's clusters. `snapshot` and `cluster` must outlive the
/// finder, which is for one thread at a time.
class JobFinder {
 public:
  JobFinder(const state::Snapshot& snapshot, const std::string& cluster);

  const goodput::RunningAttempt* running(std::string_view job) const;

  /// `job` must outlive the result. A job that is not known has no accounts.
  StoredJob load(std::string_view job) const;

  /// The jobs with an attempt that waited or ran in any of `parts`, in order of name.
  std::vector<std::string> active_during(std::span<const TimeRange> parts) const;

  /// Visits the job's slices that end after `from`, with the position of each one's account. A
  /// running attempt's tail is among them; an ended one's is in its account.
  void visit_slices(const StoredJob& job, Time from,
                    const std::function<void(const goodput::Slice&, std::size_t)>& visit) const;

  /// A copy of `blank` for each of the job's accounts, with that account booked to it.
  std::vector<goodput::Ledger> ledgers(const StoredJob& job, const goodput::Ledger& blank) const;

  using AttemptVisitor = std::function<void(std::string_view job, const goodput::Account&, Time,
                                            const goodput::Totals&)>;

  /// Visits the totals of each attempt and ended wait in each of `parts`, by `period`: those of
  /// `only_job`, or all.
  void visit_attempts(std::span<const TimeRange> parts, Duration period,
                      const AttemptVisitor& visit,
                      const std::optional<std::string>& only_job = std::nullopt) const;

 private:
  const state::Snapshot& snapshot_;
  const std::string& cluster_;
  mutable std::unordered_map<std::string_view, const goodput::RunningAttempt*>
      running_;  // Filled when it is first needed.
};

}  // namespace fleetpulse::answers
