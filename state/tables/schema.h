#pragma once

// The main tables of the store. A cluster's keys are contiguous, so that it can be moved as a
// whole. Capital tags hold facts; the rest hold what `rebuild` can derive from those. history.h has
// the keys of imports and erasures, and the other headers of this folder those of their own
// subjects.

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "base/id.h"
#include "events/event.h"
#include "events/log_position.h"
#include "models/goodput/account.h"
#include "models/goodput/listings.h"
#include "models/goodput/timeline_reader.h"
#include "models/power/board_summary.h"
#include "models/reliability/node_reader.h"
#include "models/reliability/node_status.h"
#include "models/throughput/sample.h"
#include "state/tables/cluster_info.h"
#include "state/tables/interruption_record.h"
#include "state/tables/power_codec.h"
#include "state/tables/rejected_input.h"
#include "state/tables/sealed_stretch.h"
#include "state/tables/table.h"

namespace fleetpulse::state {

/// An attempt's position among its job's.
using AttemptIndex = Id<struct AttemptTag, std::int64_t>;
/// A wait's position among its job's.
using WaitIndex = Id<struct WaitTag, std::int64_t>;

/// Timelines are stored in chunks. A chunk's id is the time that all its events come after, which
/// is kDistantPast for the first chunk.
using ChunkId = Descending<Time>;

// Facts

/// By job.
inline constexpr Table<std::vector<JobEvent>, Name, ChunkId> kJobEvents{'J'};
/// By job: what replaces the events that retention has dropped.
inline constexpr Table<SealedStretch, Name, ChunkId> kSealedStretches{'H'};
/// By job: the reader as it stood after the job's sealed events.
inline constexpr Table<goodput::TimelineReader, Name> kJobSeals{'K'};
/// By job: events that arrived after it was sealed, and fall before or between its sealed attempts.
inline constexpr Table<std::vector<JobEvent>, Name> kBackfilledEvents{'E'};
/// Retention may have thinned whatever is older than this.
inline constexpr Table<Time> kDetailFrom{'D'};
/// By node, or pod.
inline constexpr Table<std::vector<NodeEvent>, Name, ChunkId> kNodeEvents{'N'};
/// By board and hour: the few readings of each minute that `power::thin` keeps.
inline constexpr Table<std::vector<PowerReading>, Name, Time> kPowerReadings{'P'};
/// By board: the time of its latest reading that named a parent, and that parent.
using StatedParent = std::pair<Time, std::string>;
inline constexpr Table<StatedParent, Name> kBoardParents{'B'};
/// By bucket: see state/tables/inference_samples.h.
inline constexpr Table<std::vector<InferenceSample>, std::int64_t> kInferenceSamples{'S'};
/// By job.
inline constexpr Table<goodput::JobListings, Name> kJobListings{'Q'};
/// By job: the listed jobs that the next complete list may end. The values are empty.
inline constexpr Table<std::string, Name> kJobsAwaitingList{'1'};
/// By scheduler and what the list covers: the latest complete list.
inline constexpr Table<goodput::ListStamp, Name, Name> kCompleteLists{'2'};
/// By hour.
inline constexpr Table<std::vector<goodput::FeedMinute>, Descending<Time>> kFeedMinutes{'A'};
/// By the outage's end: its start. No rule affects outages, so a rebuild keeps them.
inline constexpr Table<Time, Time> kFeedOutages{'G'};
/// By month, time of closing, id, number of parts and part: the text of a ClosedStatementPart.
inline constexpr Table<std::string, Name, Time, Name, std::int64_t, std::int64_t> kClosedStatements{
    '7'};

// Derived from job events and faults

/// By job.
inline constexpr Table<JobHead, Name> kJobHeads{'h'};
/// By job: the jobs that wait to start. The values are empty.
inline constexpr Table<std::string, Name> kQueuedJobs{'w'};
/// By job: the reader as it stood before a chunk. The first chunk has none.
inline constexpr Table<goodput::TimelineReader, Name, ChunkId> kJobReaders{'r'};
/// By job: what reading a chunk yielded, if anything.
inline constexpr Table<std::vector<goodput::Slice>, Name, ChunkId> kSlices{'s'};
/// By job.
inline constexpr Table<goodput::Account, Name, AttemptIndex> kAccounts{'a'};
/// By end (kDistantFuture while running) and job: when the attempt began to wait, or started.
inline constexpr Table<Time, Time, Name, AttemptIndex> kAttemptsByEnd{'e'};
/// By job: waits that ended without an attempt.
inline constexpr Table<goodput::Wait, Name, WaitIndex> kWaits{'['};
/// By end and job: when the wait began.
inline constexpr Table<Time, Time, Name, WaitIndex> kWaitsByEnd{']'};
/// By job: what reading its backfilled events yielded.
inline constexpr Table<SealedStretch, Name> kBackfills{'^'};
/// By end and job: when an attempt that `is_misdated` started.
inline constexpr Table<Time, Time, Name, AttemptIndex> kMisdatedAttempts{'_'};
/// By time, job, and position among the attempt's. Repeats are left out.
inline constexpr Table<InterruptionRecord, Time, Name, AttemptIndex, std::int64_t> kInterruptions{
    'i'};
/// By day: a hash of every change to that day's kInterruptions, which tells a cache whether they
/// have changed.
inline constexpr Table<std::uint64_t, Time> kInterruptionRevisions{'|'};
/// Jobs that are not running, by GPU-milliseconds and job: from their first wait to their last end.
inline constexpr Table<TimeRange, Descending<std::int64_t>, Name> kJobsBySize{'{'};
/// By run and job.
inline constexpr Table<RunLink, Name, Name, AttemptIndex> kAttemptsByRun{'l'};
/// By end and job.
inline constexpr Table<throughput::Sample, Descending<Time>, Name, AttemptIndex> kSamples{'t'};

/// By period, hardware, class, team and user. Coarser tables leave the last one or two empty. There
/// are no hourly totals by user: in a large fleet that would be a row for each hour of each job.
using TotalsTable = Table<goodput::Totals, Time, Name, Name, Name, Name>;
inline constexpr TotalsTable kDailyTotalsByUser{'x'};
inline constexpr TotalsTable kHourlyTotalsByTeam{'j'};
inline constexpr TotalsTable kDailyTotalsByTeam{'k'};
inline constexpr TotalsTable kHourlyTotalsByClass{'y'};
inline constexpr TotalsTable kDailyTotalsByClass{'z'};
/// By day, hardware and size band.
inline constexpr Table<goodput::Totals, Time, Name, std::int64_t> kDailyTotalsBySize{'c'};

// Derived from node events

/// By node: the reader as it stood before a chunk. The first chunk has none.
inline constexpr Table<reliability::NodeReader, Name, ChunkId> kNodeReaders{'n'};
/// By node, time, GPU and code.
inline constexpr Table<reliability::Fault, Name, Time, Name, Name> kFaults{'f'};
/// By node, time, GPU and category.
inline constexpr Table<reliability::Repair, Name, Time, Name, Name> kRepairs{'g'};
/// By node and time.
inline constexpr Table<reliability::NodeStatus, Name, Descending<Time>> kNodeStatuses{'d'};
/// By end, node or pod, and kind.
inline constexpr Table<NodeEvent, Time, Name, Name> kMaintenance{'m'};
/// By node: the chunk at which retention will continue.
inline constexpr Table<Time, Name> kNodesThinnedUntil{'o'};

// Derived from power readings

/// By hour and board.
inline constexpr Table<power::BoardSummary, Time, Name> kBoardHours{'p'};
/// By day and board.
inline constexpr Table<power::BoardSummary, Time, Name> kBoardDays{'}'};
/// By board: the last hour that has a reading.
inline constexpr Table<Time, Name> kLastBoardHours{'b'};
/// By board: the hour at which retention will continue.
inline constexpr Table<Time, Name> kBoardsThinnedUntil{'q'};

/// Everything in a cluster that is derived.
inline KeyRange derived_keys(Name cluster) {
  std::string prefix;
  append_part(prefix, cluster);
  return {prefix + '[', prefix + '\xff'};
}

// The store's own records, under a name that no cluster has. daemon/shard/rows.h has more.

inline constexpr Name kNoCluster;

/// By cluster.
inline constexpr Table<ClusterInfo, Name> kClusters{'C'};
/// By topic and partition.
inline constexpr Table<LogPosition, Name, std::int64_t> kPositions{'O'};
/// In order of arrival.
inline constexpr Table<JournalEntry, std::int64_t> kJournal{'W'};
inline constexpr Table<RejectedInput, Descending<std::int64_t>> kRejected{'R'};
/// By kind, cluster and name: the names that count towards FleetLimits. The values are empty.
inline constexpr Table<std::string, std::int64_t, Name, Name> kAdmittedNames{'L'};
/// The fold version and rules that the derived rows were made with. Absent during a rebuild.
inline constexpr Table<std::string> kFoldedBy{'F'};

}  // namespace fleetpulse::state
