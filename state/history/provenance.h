#pragma once

#include <absl/container/flat_hash_set.h>

#include <cstddef>
#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "models/activity/samples.h"
#include "models/goodput/feed_outages.h"
#include "state/history/facts.h"

namespace fleetpulse::state {

/// Keeps who sent what in one cluster's tracked cells (see state/tables/history.h). Give it each
/// event just before the cluster gets it, and `flush` just before the cluster folds.
///
/// A live event outside the time of every import costs a few comparisons, and is not kept.
class Provenance {
 public:
  Provenance(Store& store, std::string cluster, const NodeNames& names);
  Provenance(const Provenance&) = delete;
  Provenance& operator=(const Provenance&) = delete;

  bool has_imports() const { return has_imports_; }

  /// When an import first touches a cell, its stored facts are taken as the live feeds' reports.
  /// Live events that were neither kept here nor stored yet must be folded before that.
  bool needs_fold_before(const Event& event) const {
    return has_unrecorded_ && !event.import_id.empty();
  }

  /// `event` is as it arrived, and `node` is as for `divide`. `info`
  /// is the cluster's without the event. `names_cluster` is as for NodeNamer::rename.
  void record(const Event& event, Name node, const ClusterInfo& info, bool names_cluster);

  /// Like `record`, for an event that is already one cell's part.
  void record_in(CellRef cell, const Event& event);

  void flush();

  /// Stops tracking a subject's cells. No event of that subject may await a flush.
  void forget(FactKind kind, Name subject, TimeRange hours);

 private:
  struct Pending {
    bool is_tracked = false;  ///< Known to be, since an import has touched it.
    bool is_emptied = false;  ///< The next fold erases the samples that are stored.
    std::map<std::string, std::vector<std::string>, std::less<>> reports;  ///< By sender.
    std::map<std::string, activity::NodeHour> samples;  ///< By sender, and not yet among `reports`.
  };
  using CellKey = std::tuple<FactKind, std::string, Time>;

  bool wants_live(CellRef cell);
  bool is_tracked(CellRef cell) const;
  Pending& track(CellRef cell);
  Contribution& contribution(const std::string& sender);
  void note_import_at(Time first, Time last);
  void write(CellRef cell, const std::string& sender, std::vector<std::string> reports,
             std::vector<std::string>& new_keys);

  Store& store_;
  const std::string cluster_;
  const Facts facts_;

  // What imports have touched, so that other live events need no look-up.
  bool has_imports_ = false;
  TimeRange imported_hours_{kDistantFuture, kDistantPast};
  EnumMap<FactKind, bool> is_imported_;
  absl::flat_hash_set<std::size_t> untracked_;  // Hashes of cells that were looked up lately.

  // Since the last flush.
  bool is_importing_ = false;  // Every live event is then kept until the flush.
  bool has_unrecorded_ = false;
  ClusterInfo live_extent_;
  bool live_names_cluster_ = false;
  std::map<CellKey, Pending> pending_;
  std::map<std::string, std::map<Time, goodput::FeedMinute>> minutes_;  // By sender.
  std::map<std::string, Contribution> contributions_;
};

}  // namespace fleetpulse::state
