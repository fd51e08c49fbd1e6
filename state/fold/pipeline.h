#pragma once

#include <cstdint>
#include <functional>
#include <iosfwd>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "connectors/formats/decoder.h"
#include "events/log_position.h"
#include "models/throughput/sample.h"
#include "state/fold/fleet_limits.h"
#include "state/fold/notices.h"
#include "state/fold/snapshot.h"
#include "state/store/store.h"
#include "state/tables/rejected_input.h"

namespace fleetpulse::state {

/// What became of one message, body or file.
struct Receipt {
  std::int64_t accepted = 0;
  std::int64_t rejected = 0;
  std::optional<Time> newest_event;
  Notices notices;
};

using RejectionHandler = std::function<void(const Rejection&)>;

/// Told, while events are folded, how fast attempts ran. Either may be empty.
struct ThroughputObserver {
  std::function<void(std::span<const throughput::Sample>)> finished;  ///< New or revised.
  std::function<void(std::span<const throughput::Sample>)> running;   ///< When the rate has moved.
};

/// Refuses an event that is well formed but absurd at this site: a reading over three times its
/// board's limit. The pipeline applies it, and so should whatever forwards events to one.
std::optional<Rejection> screen(const Event& event, const Site& site);

/// Turns input into stored facts and figures. It is synchronous, reads no clock, and belongs to one
/// thread; the daemon, the offline commands and the tests all drive it the same way:
///
///     ingest, ingest, ... publish, ... commit
///
/// The figures are a function of the set of events: order, duplicates and restarts change nothing.
/// Every method may throw StoreError, after which the pipeline must be discarded; the store
/// then holds its last commit.
class Pipeline {
 public:
  /// Takes up where the store's last commit left off, and replays its journal. A store that was
  /// folded under other rules is rebuilt (in memory, if it is read-only).
  Pipeline(Store& store, Site site, ThroughputObserver observer = {}, FleetLimits limits = {});
  ~Pipeline();

  /// Reads one Kafka message. Rejections are kept in the store, and also go to `on_rejection`.
  Receipt ingest(std::string_view bytes, const formats::DecodeOptions& options,
                 const Origin& origin, const RejectionHandler& on_rejection = {});

  /// Reads a file of any size, committing along the way to bound memory.
  Receipt ingest(std::istream& file, const formats::DecodeOptions& options, const Origin& origin,
                 const RejectionHandler& on_rejection = {});

  /// Reads a body that no Kafka topic holds. It survives a crash once `sync_journal` has returned.
  Receipt ingest_journaled(std::string_view bytes, const formats::DecodeOptions& options,
                           const RejectionHandler& on_rejection = {});
  void sync_journal();

  /// Takes an event that is already decoded and screened.
  void add(Event&& event);

  /// Keeps and counts input that was rejected before it could reach the pipeline.
  void keep_rejection(const RejectedInput& input);

  /// Later snapshots carry this site, but for its rules and time zone, which hold for the
  /// pipeline's life.
  void change_site(Site site);

  /// Folds what has arrived. `now` is the clock's reading, or absent for the newest event's time.
  std::shared_ptr<const Snapshot> publish(std::optional<Time> now = std::nullopt);

  /// Folds what has arrived and makes it durable, in one batch with the `positions` that it
  /// reaches. Partitions that are not named keep their stored position.
  void commit(const LogPositions& positions = {});

  /// Whether the next commit should not wait for its interval: much is uncommitted, or a replay of
  /// the journal would no longer admit the same events.
  bool wants_commit() const;

  /// Seals and thins, a little at a call, what is older than `retention`: before `now`, and before
  /// its cluster's newest event. No total changes. Returns false once there is nothing left to do,
  /// which lasts until that age reaches into a new day.
  bool apply_retention(Duration retention, Time now);

  /// Where to resume reading Kafka.
  LogPositions committed_positions() const;

  /// Recomputes everything derived from the stored facts, and commits. If it is interrupted, the
  /// next pipeline on this store does it again.
  void rebuild();

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace fleetpulse::state
