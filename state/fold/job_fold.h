#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "models/goodput/listings.h"
#include "models/goodput/running_attempt.h"
#include "models/reliability/fatal_faults.h"
#include "models/throughput/sample.h"
#include "state/fold/snapshot.h"
#include "state/tables/interruptions.h"
#include "state/tables/job_timeline.h"
#include "state/tables/node_indexes.h"
#include "state/tables/outlines.h"
#include "state/tables/totals.h"

namespace fleetpulse::state {

/// What all of one cluster's jobs read and write as they are folded.
struct FoldContext {
  Store& store;
  const Rules& rules;
  std::string cluster;

  reliability::FatalFaults faults;
  FaultIndexer fault_indexer{store, cluster};
  std::vector<TimeRange> feed_outages;
  PendingTotals totals;
  PendingOutlines outlines;
  std::set<std::string> changed_runs;
  /// Each change to an attempt, with its job, while the cluster has GPU samples.
  std::optional<std::vector<std::pair<std::string, goodput::Amendment>>> amendments;
  std::vector<throughput::Sample> finished_samples;
  std::vector<throughput::Sample> running_samples;
  ClusterCounters counters;
};

/// One job in memory. When an event, a fault or another job of its run changes one of its accounts,
/// it subtracts the old account from the totals and adds the new one.
class JobFold {
 public:
  /// Loads the job, if the store knows it.
  JobFold(std::string_view job, const FoldContext& context);

  const std::string& job() const { return job_; }

  /// If the event falls in a sealed time, returns the time up to which the job is sealed.
  std::optional<Time> seal_covering(const JobEvent& event, const FoldContext& context);

  /// Queues the event for `fold`. Returns about how many rows that may touch: one for each further
  /// hour of totals, and one for each newly named node.
  std::size_t add(JobEvent&& event);
  /// `reports` are in order of time.
  void add(std::span<const BareProgress> reports);
  /// Has the next fold work out the blame of this attempt and all later ones again.
  void judge_again_from(std::size_t attempt);

  bool needs_fold() const { return !pending_.empty() || judge_from_.has_value(); }
  void fold(FoldContext& context);

  void note(const goodput::JobListings& listed);
  /// See goodput::JobListings::unsettled_until.
  Time unsettled_until() const { return unsettled_until_; }
  /// Has the next fold replace the inferred events `before` with those in `after`.
  void replace_inferred(std::span<const JobEvent> before, std::span<const JobEvent> after);

  struct RunCut {
    std::size_t attempt = 0;
    goodput::Cut cut;
  };
  /// `cuts` are in order of attempt.
  void cut_by_run(std::span<const RunCut> cuts, FoldContext& context);

  /// Seals what is older than `horizon`, and returns how many events that dropped. No event may be
  /// queued.
  std::size_t seal(Time horizon, FoldContext& context);

  /// Books the open attempt as ending when it fell silent, so that the job can leave memory. The
  /// job's next event undoes this. No event may be queued.
  void presume_ended(FoldContext& context);

  /// Subtracts the job from the totals, and erases its rows. What is sealed of it stays, unbooked.
  /// The job must have no events queued, and cannot be used afterwards.
  void erase(FoldContext& context);

  /// Null unless an attempt is open.
  const std::shared_ptr<const goodput::RunningAttempt>& running() const { return running_; }
  /// How much the job counts towards the limits on open attempts: 0 if it is not running.
  std::size_t open_weight() const;
  std::size_t attempts() const { return accounts_.size(); }

 private:
  JobFold(std::string_view job, const FoldContext& context, bool is_known);

  JobKey key(const FoldContext& context) const { return {context.cluster, job_}; }

  bool is_running() const { return !accounts_.empty() && !accounts_.back()->attempt.end; }

  void settle(JobTimeline::Change& change, FoldContext& context);
  void book(std::span<const goodput::Slice> slices, goodput::Ledger::Sign sign,
            FoldContext& context);
  void book(std::span<const goodput::Wait> waits, goodput::Ledger::Sign sign, FoldContext& context);
  void amend(std::span<const goodput::Amendment> amendments, Time slices_until,
             FoldContext& context);
  void rebook_slices(std::span<const goodput::Amendment> amendments, Time slices_until,
                     FoldContext& context) const;
  void index_interruptions(FoldContext& context);
  void write_head(FoldContext& context);
  void index_size(FoldContext& context);
  /// Updates `allocated_to_ended_` and `size_key_`. Returns the range from the first wait to the
  /// last end.
  TimeRange measure_ended_attempts(const FoldContext& context);
  void update_running();
  void report_throughput(FoldContext& context);

  std::string job_;
  Time first_event_ = kDistantFuture;  // First and last include `pending_`.
  Time last_event_ = kDistantPast;
  std::vector<JobEvent> retracted_;
  Time last_listed_ = kDistantPast;
  Time unsettled_until_ = kDistantPast;
  std::vector<JobEvent> pending_;
  std::shared_ptr<const Descriptors> last_descriptors_;
  std::optional<std::size_t> judge_from_;
  JobTimeline timeline_;
  goodput::Accounts accounts_;
  InterruptionIndexer indexer_;
  std::shared_ptr<const goodput::RunningAttempt> running_;
  double reported_throughput_ = 0;
  goodput::GpuTime allocated_to_ended_ = 0;
  std::optional<std::int64_t> size_key_;  // In kJobsBySize.
  bool is_listed_as_queued_ = false;
  bool may_have_outline_ = false;  // In kJobOutlines.
};

}  // namespace fleetpulse::state
