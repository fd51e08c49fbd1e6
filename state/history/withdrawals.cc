#include "state/history/withdrawals.h"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>

#include "models/learning/key.h"
#include "state/tables/schema.h"

namespace fleetpulse::state {
namespace {

constexpr Name kUserIdPrefix = "user-";

bool is_named_by(const HistoryChange& erasure, const Event& event) {
  if (const auto* const message = std::get_if<JobMessage>(&event.body)) {
    return message->job == erasure.job;
  }
  if (const auto* const list = std::get_if<JobList>(&event.body)) {
    return list->excerpt_of && list->jobs.size() == 1 && list->jobs.front().job == erasure.job;
  }
  if (const auto* const of_node = std::get_if<NodeEvent>(&event.body)) {
    return (of_node->node.empty() ? of_node->pod : of_node->node) == erasure.node ||
           std::ranges::count(event.full_node_names, erasure.node) > 0;
  }
  const auto* const power = std::get_if<PowerMessage>(&event.body);
  return power != nullptr && power->board == erasure.board;
}

}  // namespace

std::string id_of(const Event& change) {
  HistoryChange what = std::get<HistoryChange>(change.body);
  if (what.action != HistoryAction::kErase) {
    return what.id;
  }
  if (!what.user_digest.empty()) {
    return std::string{kUserIdPrefix} + what.user_digest;
  }
  what.time = {};
  return fmt::format("{:016x}", learning::key_of(encode(Event{change.cluster, std::move(what)})));
}

bool erases(const HistoryChange& erasure, const Event& event) {
  TimeRange range = erasure.range();
  if (std::holds_alternative<PowerMessage>(event.body)) {
    range = {floor_to(range.from, kMinute), ceil_to(range.to, kMinute)};
  }
  // What was billed stays billed.
  return range.contains(time_of(event)) && revision_of(event) <= erasure.revision &&
         !std::holds_alternative<ClosedStatementPart>(event.body) &&
         (erasure.is_cluster_wide() || is_named_by(erasure, event));
}

ErasedUsers erased_users(const View& view) {
  ErasedUsers users;
  const std::int64_t action = key_part(HistoryAction::kErase);
  // The ids of other erasures are hexadecimal, and so sort first.
  kHistoryChanges.scan_keys(
      view, kHistoryChanges.starting_at(kUserIdPrefix, kNoCluster, action),
      [&](std::int64_t, Name id) { users.add(id.substr(kUserIdPrefix.size())); });
  return users;
}

Withdrawals::Withdrawals(const View& view) {
  kHistoryChanges.scan(view,
                       kHistoryChanges.starting_at(key_part(HistoryAction::kUndo), kNoCluster),
                       [&](std::int64_t, Name, const Event& change) { add(change); });
}

void Withdrawals::add(const Event& change) {
  const auto& what = std::get<HistoryChange>(change.body);
  if (what.action == HistoryAction::kUndo) {
    undone_.insert(what.id);
  } else if (!what.user_digest.empty()) {
    users_.add(what.user_digest);
  } else {
    erasures_.emplace(change.cluster, what);
    erased_until_ = std::max(erased_until_, ceil_to(what.range().to, kMinute));
  }
}

Withdrawals::Verdict Withdrawals::verdict_on(const Event& event) const {
  if (!event.import_id.empty() && undone_.contains(event.import_id)) {
    return Verdict::kNeverHeard;
  }
  if (erasures_.empty() || time_of(event) >= erased_until_) {
    return Verdict::kKept;
  }
  // Once a cluster has forgotten a job or a node, a repeat that names no cluster would not find it.
  const bool may_be_of_any = event.cluster == kDefaultCluster && !event.says_default;
  Verdict verdict = Verdict::kKept;
  for (const auto& [cluster, erasure] : erasures_) {
    if ((cluster == event.cluster || (may_be_of_any && !erasure.is_cluster_wide())) &&
        erases(erasure, event)) {
      verdict =
          std::max(verdict, erasure.is_cluster_wide() ? Verdict::kNeverHeard : Verdict::kErased);
    }
  }
  return verdict;
}

void Withdrawals::trim(Event& event) const {
  users_.mask(event);
  auto* const list = std::get_if<JobList>(&event.body);
  if (list == nullptr || list->time >= erased_until_) {
    return;
  }
  const auto [first, last] = erasures_.equal_range(event.cluster);
  for (const auto& [cluster, erasure] : std::ranges::subrange(first, last)) {
    if (const std::string& job = erasure.job; erasure.range().contains(list->time)) {
      std::erase_if(list->jobs, [&](const ListedJob& entry) { return entry.job == job; });
    }
  }
}

}  // namespace fleetpulse::state
