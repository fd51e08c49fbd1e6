#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "base/enum_names.h"
#include "base/time.h"
#include "events/declaration.h"

namespace fleetpulse {

/// The values are stored.
enum class HistoryAction : std::uint8_t { kImport, kUndo, kErase };
template <>
inline constexpr auto kNames<HistoryAction> = names("import", "undo", "erase");

/// Says that an import has begun, that one is undone, or that facts are erased. It is an event so
/// that it reaches every replica and shard. An undo or an erasure also holds for the events that
/// arrive after it, so its place among them does not matter.
struct HistoryChange {
  Time time;  ///< When it was asked for.
  HistoryAction action = HistoryAction::kImport;
  std::string id;      ///< Of the import that begins or is undone.
  std::string source;  ///< What an import reads, for people.

  // An erasure has either `user_digest`, or `to` and the event's cluster.
  std::string user_digest;  ///< See events/erased_users.h.
  std::string job;
  std::string node;
  std::string board;
  std::optional<Time> from;
  std::optional<Time> to;
  std::int64_t revision = 0;  ///< Events of a higher revision are not erased.

  /// Whether an erasure takes all of its cluster's facts in its range.
  bool is_cluster_wide() const { return job.empty() && node.empty() && board.empty(); }
  TimeRange range() const { return {from.value_or(kDistantPast), to.value_or(kDistantFuture)}; }

  bool operator==(const HistoryChange&) const = default;
};

/// Which of a cluster's sources were heard in one minute (see goodput::FeedMinute). A store keeps
/// these in place of old polls, so an export needs them to tell a stopped feed from hung jobs.
struct FeedSigns {
  Time time;
  std::string signs;

  bool operator==(const FeedSigns&) const = default;
};

namespace events {

// Keys have a prefix, since a spreadsheet's column is taken for the key of the same name.
template <>
inline constexpr auto kDeclarations<HistoryChange> = FieldList{
    keyless(0, &HistoryChange::time),
    field(1, "history_action", &HistoryChange::action, {.required = "*"}),
    field(2, "id", &HistoryChange::id, {.optional = "*", .about = "Of the import"}),
    field(3, "import_source", &HistoryChange::source, {.optional = "*"}),
    field(4, "erase_user_digest", &HistoryChange::user_digest, {.optional = "*"}),
    field(5, "job", &HistoryChange::job, {.optional = "*", .holds = Holds::kIdentifier}),
    field(6, "erase_node", &HistoryChange::node, {.optional = "*"}),
    field(7, "board", &HistoryChange::board, {.optional = "*"}),
    field(8, "erase_from", &HistoryChange::from, {.optional = "*"}),
    field(9, "erase_to", &HistoryChange::to, {.optional = "*"}),
    field(10, "revision", &HistoryChange::revision,
          {.optional = "*",
           .most = kMaxStep,
           .zero = Zero::kUnknown,
           .about = "Events of a higher revision are not erased"}),
};

template <>
inline constexpr auto kDeclarations<FeedSigns> = FieldList{
    keyless(0, &FeedSigns::time),
    field(1, "feed_signs", &FeedSigns::signs, {.required = "*"}),
};

}  // namespace events

}  // namespace fleetpulse
