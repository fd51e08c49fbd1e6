#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "models/activity/join.h"
#include "models/goodput/account.h"
#include "state/tables/gpu_samples.h"

namespace fleetpulse::state {

/// Stores one cluster's GPU samples, and books them to the attempts that held the GPUs.
///
/// Each node's hour is stored with the holds that it was booked under. When its samples or holds
/// change, the slots that the change can reach are taken back as they were and booked as they are,
/// so samples and jobs may come in any order.
class ActivityFold {
 public:
  /// `cluster` must outlive the fold.
  ActivityFold(Store& store, const std::string& cluster);

  bool has_samples() const { return !nodes_.empty(); }
  bool has_samples_of(std::string_view node) const { return nodes_.contains(node); }

  /// Queues the sample, and returns its work as ClusterFold::add counts it.
  std::size_t add(const GpuSample& sample);

  /// Has the next fold drop the node's stored samples in `range`.
  void erase(const std::string& node, TimeRange range);

  /// For a rebuild: has the next fold book the node's hour, which is stored and not booked.
  std::size_t book_stored(const std::string& node, Time hour);

  /// Has the next fold look again at the GPUs that the attempt held, or now holds.
  void note(const std::string& job, const goodput::Amendment& amendment);

  /// Call it once the attempts of this fold are stored.
  void fold();

  /// For retention, between folds: thins up to a day of the node's samples before `horizon`.
  /// Returns about how many facts that read, or 0 if all are thinned.
  std::size_t thin(const std::string& node, Time horizon);

 private:
  /// What is to be done to one node's hour.
  struct Change {
    activity::NodeHour added;
    std::vector<TimeRange> erased;
    bool are_holds_stale = false;
  };
  using Changes = std::map<Time, Change>;

  /// One node's hour as it is stored and booked, and as it will be.
  struct Revision {
    std::optional<activity::NodeHour> before;
    std::optional<activity::NodeHour> changed;  ///< Absent if the samples stay as they are.
    bool are_holds_stale = false;
    activity::SlotRange slots;  ///< Those to book again.

    const activity::NodeHour* old_samples() const { return before ? &*before : nullptr; }
    const activity::NodeHour* new_samples() const;
  };
  class Revisions;

  /// An attempt's stay on a node.
  struct Stay {
    std::string node;  ///< As the attempt spells it.
    std::string job;
    Time attempt_start;  ///< Unlike its position, this stays when an earlier attempt is added.
    TimeRange during;
  };
  /// The stays on one node in one day. An index by end cannot give them without reading all later
  /// ones, which a backfill should not do for each hour.
  struct DayOfStays {
    Time day = kDistantPast;
    std::vector<Stay> stays;
  };

  struct KnownJob {
    goodput::Accounts accounts;
    std::map<std::size_t, activity::HoldFinder> finders;
  };

  /// An attempt's several nodes in one hour. How many GPUs it has on each depends on all of them.
  struct Spread {
    std::shared_ptr<const goodput::Account> account;
    std::size_t placement = 0;
    std::optional<double> uneven_mean;  ///< By the counts that are stored.
    bool is_recounted = false;

    const std::vector<std::string>& nodes() const {
      return account->attempt.placements[placement].nodes;
    }
  };

  void for_each_sampled(Name node, const std::function<void(const std::string&)>& visit) const;
  void note_node(Name node, TimeRange range);
  void mark_stale(const std::string& node, TimeRange range);

  void fold_changes();
  void store_counts();
  void fold_node(const std::string& node, const Changes& changes);
  void rebook(const std::string& node, Time hour, Revisions& revisions);
  void book(const std::string& node, Time hour, const activity::Neighbourhood& samples,
            std::span<const activity::Hold> holds, activity::SlotRange slots, std::int64_t sign);
  void index_labels(const std::string& node, Time hour, const std::set<std::string>& before,
                    const std::set<std::string>& after);
  void flush();

  std::vector<activity::Hold> find_holds(const std::string& node, Time hour,
                                         const std::set<std::string>& labelled_jobs,
                                         double gpus_on_node, bool is_recounted);
  Spread* spread_of(const Stay& stay, const activity::Hold& hold, Time hour);
  std::optional<double> uneven_mean(std::span<const std::string> nodes, Time hour) const;
  const std::vector<Stay>& stays_on(const std::string& node, Time day);
  KnownJob& known(const std::string& job);
  const activity::HoldFinder& finder_of(const std::string& job, std::size_t attempt);

  Store& store_;
  const std::string& cluster_;
  std::map<std::string, DayOfStays, std::less<>> nodes_;  // All that have samples.
  absl::flat_hash_map<std::string, Changes> changes_;
  std::size_t samples_added_ = 0;

  // These last for one fold. The sums are changes to the rows of the same keys.
  Time thinned_before_ = kDistantPast;
  std::vector<std::tuple<Time, std::string, double>> new_counts_;  // By hour and node.
  std::map<std::tuple<std::string, Time, Time>, Spread> spreads_;  // By job, placement and hour.
  std::map<std::string, KnownJob> jobs_;
  std::map<std::tuple<std::string, Time, Time>, activity::Minutes> job_minutes_;
  std::map<std::tuple<std::string, Time, std::string>, GpuUses> job_gpus_;
  std::map<std::tuple<Time, std::int64_t, std::string>, activity::Minutes> spare_minutes_;
};

}  // namespace fleetpulse::state
