#pragma once

// What the store remembers so that history can be changed. These are facts: a rebuild keeps them.
//
// Stored facts are merged, and so no longer say who sent what. They are therefore divided into
// *cells*, such as one job's hour. Once an import touches a cell, the cell is *tracked*: each
// sender's own *reports* are kept beside the merged facts, which can be made again from them. A
// sender is an import, or `kLive` for all that came in no import. Other cells cost nothing.

#include <cstdint>
#include <string>
#include <vector>

#include "base/enum_names.h"
#include "events/event.h"
#include "state/tables/cluster_info.h"
#include "state/tables/table.h"

namespace fleetpulse::state {

/// What a cell holds. state/history/facts.cc says how each kind is read, and state/fold/history.cc
/// how it is erased. The values are stored, and kinds are revised in this order.
enum class FactKind : std::uint8_t {
  kJob,          ///< By job and hour. The job's listings are in its timeless cell.
  kNode,         ///< By node and hour.
  kBoard,        ///< By board and hour.
  kParent,       ///< By board.
  kInference,    ///< By bucket.
  kLists,        ///< The latest complete lists.
  kClosing,      ///< By month.
  kFeed,         ///< By hour.
  kSampledHour,  ///< By node and hour together. A sender has one report, packed as in kGpuSamples.
};

inline constexpr Name kLive;
/// The hour of a cell that is not divided by time.
inline constexpr Time kTimeless = kDistantPast;

}  // namespace fleetpulse::state

template <>
inline constexpr auto fleetpulse::kNames<fleetpulse::state::FactKind> = names(
    "job", "node", "board", "parent", "inference", "lists", "closing", "feed", "sampled_hour");

namespace fleetpulse::state {

/// What one sender has brought to one cluster.
struct Contribution {
  ClusterInfo extent;
  Time first = kDistantFuture;  ///< The times of an import's first and last event.
  Time last = kDistantPast;
  EnumMap<FactKind, std::int64_t> reports;  ///< How many of an import's are kept.
  bool names_cluster = false;  ///< Else the store chose this cluster for all of its events.

  bool operator==(const Contribution&) const = default;
};

/// By kind, subject, hour and sender: its encoded events, sorted and distinct.
inline constexpr Table<std::vector<std::string>, std::int64_t, Name, Time, Name> kReports{'8'};
/// By import and a hash of the row: keys of kReports that the import has written. They may be gone.
inline constexpr Table<std::vector<std::string>, Name, std::int64_t> kReportsOfImports{'9'};
/// By sender. A cluster without imports has none.
inline constexpr Table<Contribution, Name> kContributions{':'};
/// By job: the sealed jobs whose sealed events are all in kReports. The values are empty.
inline constexpr Table<std::string, Name> kSealedWithReports{';'};

// The next five are the store's own records. Every shard has them.

/// By action and id (see `id_of`): the HistoryChange.
inline constexpr Table<Event, std::int64_t, Name> kHistoryChanges{'<'};
/// By action and id: the changes that have yet to be carried out in full. The values are empty.
inline constexpr Table<std::string, std::int64_t, Name> kChangesDue{'='};
/// By action and id: the changes that took away what models learn from. The values are empty.
inline constexpr Table<std::string, std::int64_t, Name> kModelResets{'>'};
/// By a hash of cluster, and job or node: the days around its events that were erased with all of
/// their cluster's. They recognise a repeat that names no cluster.
inline constexpr Table<TimeRange, std::int64_t> kErasedSubjects{'@'};
/// Present while RocksDB's files may still hold an erased name. The value is empty.
inline constexpr Table<std::string> kPurgeDue{'?'};

/// An enum as a part of a key.
template <class Enum>
constexpr std::int64_t key_part(Enum value) {
  return static_cast<std::int64_t>(value);
}

}  // namespace fleetpulse::state
