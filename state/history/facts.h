#pragma once

// Stored facts as events again. Undoing, erasing and exporting all read them here, and facts.cc is
// the one place that knows how each FactKind is filed and read.

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "state/fold/node_namer.h"
#include "state/tables/history.h"

namespace fleetpulse::state {

/// Names a cell of one cluster. See state/tables/history.h.
struct CellRef {
  FactKind kind = FactKind::kJob;
  Name subject;
  Time hour = kTimeless;
};

/// The subject of the kinds of which a cluster has only one.
inline constexpr Name kWholeCluster = "*";
/// Every hour, but not the timeless cell.
inline constexpr TimeRange kTimedCells{kTimeless + kHour, kDistantFuture};

/// Whether some of the event belongs in a timeless cell.
bool has_timeless_part(const Event& event);

/// Divides the event among its cells, leaving out the feed's. `keep` gets the part for each cell
/// that `wants` accepts. `node` is the name that a node's event or sample is stored under.
void divide(const Event& event, Name node, const std::function<bool(CellRef)>& wants,
            const std::function<void(CellRef, const Event&)>& keep);

/// Makes one sender's encoded events in a cell sorted and distinct, and drops those that the store
/// would not keep whatever else it was sent.
void thin_reports(CellRef cell, std::vector<std::string>& reports);

/// One cluster's facts. A range of `hours` is of whole hours, and has the timeless cell if it
/// contains kTimeless.
class Facts {
 public:
  /// The arguments must outlive it.
  Facts(const View& view, Name cluster, const NodeNames& names)
      : view_(view), cluster_(cluster), names_(names) {}

  const View& view() const { return view_; }
  Name cluster() const { return cluster_; }

  /// The first subject after `last`, which is empty at the start.
  std::optional<std::string> subject_after(FactKind kind, Name last) const;

  /// The merged facts, which belong to no import. Inferred and sealed events are left out.
  std::vector<Event> stored(FactKind kind, Name subject, TimeRange hours = {}) const;

  /// Like `stored`, but with each sender's reports in place of the facts of tracked cells. A job's
  /// listings come first, and then its events in time order.
  std::vector<Event> reported(FactKind kind, Name subject, TimeRange hours = {}) const;

 private:
  std::vector<Event> stored_of_job(Name job, TimeRange hours) const;

  const View& view_;
  Name cluster_;
  const NodeNames& names_;
};

KeyRange report_rows(Name cluster, FactKind kind, Name subject, TimeRange hours = {});

/// The names under which a local store has any rows, even if they are no cluster's any more.
std::vector<std::string> clusters_in(const View& view);

}  // namespace fleetpulse::state
