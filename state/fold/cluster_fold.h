#pragma once

#include <absl/container/flat_hash_map.h>

#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "state/fold/activity_fold.h"
#include "state/fold/feed_fold.h"
#include "state/fold/job_fold.h"
#include "state/fold/listing_fold.h"
#include "state/fold/pipeline.h"
#include "state/fold/progress_queue.h"
#include "state/fold/sweep.h"
#include "state/tables/history.h"
#include "state/tables/node_timeline.h"

namespace fleetpulse::state {

/// One cluster in memory: its running jobs, its fatal faults, and the events that await a fold. A
/// fold stores those events and updates all that is derived. No cluster depends on another.
class ClusterFold {
 public:
  /// Loads what the store has of the cluster.
  ClusterFold(Store& store, const Rules& rules, std::string cluster, ClusterInfo info);

  /// Queues the event, and returns its work: roughly the memory that folding it will take, in units
  /// of one plain event.
  std::size_t add(Event&& event);

  /// Stores the events added since the last fold, and brings all that is derived up to date.
  void fold(const ThroughputObserver& observer);

  /// See JobFold::seal_covering.
  std::optional<Time> seal_covering(const JobMessage& message);

  /// Presumes that up to `most` attempts which fell silent before `time` have ended, and returns
  /// how many. Call it between two folds, with no event queued.
  std::size_t presume_ended(Time time, std::size_t most);

  /// The same for one job, if it is running. It must be erased before the next fold.
  void presume_end_of(std::string_view name);

  /// For a rebuild: has the next fold book a sealed job, even if the job has no other events.
  void book_sealed(std::string_view job);

  /// Continues retention for about `budget` facts, and returns how many it read: 0 when it has
  /// finished. No event may be queued.
  std::size_t sweep(Duration retention, Time now, std::size_t budget);

  /// Drops from memory every job that is not running. No event may be queued.
  void release_idle_jobs();

  /// Erase a job's or a node's events, with all that was derived from them. A fold must follow. The
  /// job must not be sealed, and must have no event queued.
  void erase_job(std::string_view name);
  void erase_node(const std::string& node);

  /// Erases the node's stored GPU samples in `range`, with all that was derived from them. A fold
  /// must follow.
  void erase_samples(const std::string& node, TimeRange range = {});
  bool has_samples_of(std::string_view node) const { return activity_.has_samples_of(node); }

  /// For a rebuild: has the next fold book a node's stored hour of samples. Returns its work.
  std::size_t book_samples(const std::string& node, Time hour);

  /// Erases a subject's facts in whole `hours`, with all that was derived from them. A job goes
  /// whole, but for what is sealed. No event of the subject may be queued, and a fold must follow.
  void erase_facts(FactKind kind, const std::string& subject, TimeRange hours);

  /// These two change kKeptStarts: for an erasure, and once a short name has proved to be that of
  /// several nodes. No event may be queued.
  void erase_kept_starts(TimeRange range);
  void rename_kept_starts(const std::string& short_name);

  /// After `erase_facts` and a fold: sets the cluster's extent, less the feeds that have no facts.
  /// Returns whether it has any. If so, a fold must follow.
  bool narrow_to(ClusterInfo extent);

  /// After erasing: forgets the feeds that have no event left. Returns whether the cluster is
  /// empty.
  bool forget_emptied_feeds();

  const ClusterCounters& counters() const { return context_.counters; }
  void reset_counters(const ClusterCounters& counters = {}) { context_.counters = counters; }
  /// Like `reset_counters`, but forgets the faults that are no longer stored.
  void restore_counters(const ClusterCounters& counters);
  const ClusterInfo& info() const { return info_; }
  /// The sum of JobFold::open_weight over the cluster's jobs.
  std::size_t open_attempts() const { return open_attempts_; }
  ClusterSnapshot snapshot() const;

 private:
  std::size_t add(JobMessage&& message);
  std::size_t add(NodeEvent&& event);
  std::size_t add(PowerMessage&& message);
  std::size_t add(InferenceSample&& sample);
  std::size_t add(const GpuSample& sample);
  std::size_t add(const JobList& list);

  JobFold& job(std::string_view name);
  /// Loads the job, and queues it for the next fold.
  JobFold& job_to_fold(std::string_view name);

  void fold_job(JobFold& changed);
  void fold_nodes();
  void apply_fault_changes(std::string_view node, const FaultChanges& changes);
  void judge_attempts_on(std::string_view node, TimeRange changed);
  void fold_feed();
  void fold_listings();
  void fold_activity();
  void fold_run(std::string_view run);
  void release_touched_jobs();

  FoldContext context_;
  FeedFold feed_;
  ListingFold listings_;
  ActivityFold activity_;
  ClusterInfo info_;
  Time detail_from_;
  Sweep sweep_;
  bool needs_fold_ = false;
  std::size_t open_attempts_ = 0;
  absl::flat_hash_map<std::string_view, std::unique_ptr<JobFold>>
      jobs_;  // Keys view the job's name.
  std::vector<JobFold*> touched_jobs_;
  ProgressQueue progress_;
  std::size_t reports_queued_ = 0;
  absl::flat_hash_map<std::string, std::vector<NodeEvent>> node_events_;
  absl::flat_hash_map<std::string, std::vector<PowerReading>> power_readings_;
  absl::flat_hash_map<std::string, std::pair<Time, std::string>> stated_parents_;
};

}  // namespace fleetpulse::state
