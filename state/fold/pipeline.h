#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>

#include "events/log_position.h"
#include "models/throughput/sample.h"
#include "state/fold/fleet_limits.h"
#include "state/fold/notices.h"
#include "state/fold/snapshot.h"
#include "state/store/store.h"
#include "state/tables/rejected_input.h"

namespace fleetpulse::state {

/// Callbacks that learn, during a fold, how fast attempts ran. Either may be empty.
struct ThroughputObserver {
  std::function<void(std::span<const throughput::Sample>)> finished;  ///< New or revised attempts.
  std::function<void(std::span<const throughput::Sample>)> running;   ///< Those whose rate changed.
};

/// What events arrive in, which decides whether a commit may fall between them.
enum class InputKind : std::uint8_t {
  kMessage,  ///< A Kafka message or HTTP body. Committed whole, unless huge or read in turns.
  kFile,     ///< Of any size. It is committed whenever memory runs short.
};

/// Rejects an event that is well formed but absurd at this site: a reading over three times its
/// board's limit. This needs no store, so code that forwards events to a pipeline calls it too. The
/// rejection has no `line` and no `text`.
std::optional<Rejection> screen(const Event& event, const Site& site);

/// Adds a decoder's skips and warnings to `counters`.
void count_notices(const Notices& notices, InputCounters& counters);

/// Whether a Pipeline would rebuild this store on opening: other rules or another release folded
/// it, or its last rebuild was interrupted.
bool needs_rebuild(const View& store, const Rules& rules);

/// Turns events into stored facts and figures. It is synchronous, reads no clock, and belongs to
/// one thread; the daemon, the offline commands and the tests all drive it the same way:
///
///     admit, add, admit, add, ... publish, ... commit
///
/// The figures are a function of the set of events: order, duplicates and restarts change nothing.
/// Every method may throw StoreError, after which the pipeline must be discarded; the store
/// then holds its last commit.
///
/// Open an operator's store through ingest::Ingester, which also migrates it, decodes input and
/// replays the HTTP journal.
class Pipeline {
 public:
  /// Resumes from the store's last commit. A store that `needs_rebuild` is rebuilt (in memory, if
  /// it is read-only).
  Pipeline(Store& store, Site site, ThroughputObserver observer = {}, FleetLimits limits = {});
  ~Pipeline();

  /// Returns why the event must not be added: it fails `screen`, retention has sealed its time, or
  /// it would pass a limit. The rejection has no `line` and no `text`. A power reading that names
  /// no cluster is first given the cluster whose configuration has its board, and erased
  /// users' names are taken out.
  std::optional<Rejection> admit(Event& event, InputKind input);

  /// Whether `add` would drop the event, since it was erased or its import was undone.
  bool is_withdrawn(const Event& event) const;

  /// Takes erased users' names out of a rejection that is about to be written anywhere.
  void mask_erased_users(RejectedInput& input) const;

  /// Takes an event that was admitted, or that needs no checks. An undo or an erasure is carried
  /// out by the next fold, which may commit along the way and resumes after a crash.
  void add(Event&& event);

  /// Stores and counts a rejection, which must hold no secret.
  void keep_rejection(const RejectedInput& input);

  void count(const Notices& notices);

  /// Leaves events that name no cluster unassigned until the next publication or commit. Files can
  /// then be read in any order, since every cluster's nodes are known before one is chosen.
  void defer_cluster_assignment();

  /// Bounds memory in the middle of one input. Stores no Kafka position.
  void commit_if_large(InputKind input);

  /// Later snapshots carry this site, except for its rules and time zone, which never change.
  void change_site(Site site);

  /// Folds what has arrived. `now` is the clock's reading, or absent for the newest event's time.
  std::shared_ptr<const Snapshot> publish(std::optional<Time> now = std::nullopt);

  /// Folds what has arrived and makes it durable, in one batch with the Kafka `positions` after it.
  /// Partitions that are not named keep their stored position.
  void commit(const LogPositions& positions = {});

  /// Whether the next commit should not wait for its interval: much is uncommitted, history has
  /// changed, or a replay of the journal would no longer admit the same events.
  bool wants_commit() const;

  /// Seals and thins, a little at each call, what is more than `retention` older than both `now`
  /// and its cluster's newest event. No total changes. Returns false once nothing is left to do,
  /// which stays so until the cut-off reaches a new day.
  bool apply_retention(Duration retention, Time now);

  /// Like `apply_retention`, but drops what is more than `history` old, and leaves only its totals.
  /// See state/tables/expiry.h.
  bool expire(Duration history, Time now);

  /// After a user's erasure is committed, rewrites RocksDB's files without the name. That waits
  /// until no older snapshot is held. Returns whether it was done now; a commit should follow.
  bool purge_erased_names();

  /// Where to resume reading Kafka.
  LogPositions committed_positions() const;

  /// Recomputes everything derived from the stored facts, and commits. If this is interrupted, the
  /// next pipeline on the store rebuilds again.
  void rebuild();

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace fleetpulse::state
