#include "state/history/withdrawals.h"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>

#include "events/node_name.h"
#include "models/learning/key.h"
#include "state/fold/cluster_chooser.h"
#include "state/fold/unassigned_events.h"
#include "state/history/job_owners.h"
#include "state/tables/names.h"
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
  if (const auto* const sample = std::get_if<GpuSample>(&event.body)) {
    return sample->node == erasure.node ||
           std::ranges::count(event.full_node_names, erasure.node) > 0;
  }
  const auto* const power = std::get_if<PowerMessage>(&event.body);
  return power != nullptr && power->board == erasure.board;
}

std::int64_t key_of_subject(Name cluster, Name subject) {
  return static_cast<std::int64_t>(
      learning::combine(learning::key_of(cluster), learning::key_of(subject)) >> 1);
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
  if (feed_of(event) == Feed::kPower || feed_of(event) == Feed::kGpuSamples) {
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

Withdrawals::Withdrawals(Store& store, const Rules& rules) : store_(store), rules_(rules) {
  const View& view = store.view();
  kErasedSubjects.scan(view, kErasedSubjects.under(kNoCluster),
                       [&](std::int64_t key, TimeRange days) { erased_subjects_[key] = days; });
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
  if (!event.import_id.empty() && is_undone(event)) {
    return Verdict::kNeverHeard;
  }
  if (erasures_.empty() || time_of(event) >= erased_until_) {
    return Verdict::kKept;
  }
  // Once a cluster has forgotten a job or a node, a repeat that names no cluster would not find it.
  const bool may_be_of_any = event.cluster == kDefaultCluster && !event.says_default;
  Verdict verdict = Verdict::kKept;
  for (const auto& [cluster, erasure] : erasures_) {
    const bool is_named = cluster == event.cluster;
    if ((is_named || may_be_of_any) && erases(erasure, event) &&
        (is_named || ((!erasure.is_cluster_wide() || was_erased_from(cluster, event)) &&
                      !belongs_elsewhere(cluster, event)))) {
      verdict =
          std::max(verdict, erasure.is_cluster_wide() ? Verdict::kNeverHeard : Verdict::kErased);
    }
  }
  return verdict;
}

bool Withdrawals::was_erased_from(Name cluster, const Event& event) const {
  const auto had = [&](const std::string& subject) {
    const auto days = erased_subjects_.find(key_of_subject(cluster, subject));
    return days != erased_subjects_.end() && days->second.contains(time_of(event));
  };
  if (const auto* const message = std::get_if<JobMessage>(&event.body)) {
    return had(job_subject(message->job));
  }
  return std::ranges::any_of(node_names_of(event),
                             [&](Name node) { return had(node_subject(short_node_name(node))); });
}

/// Clusters may share job ids and node names.
bool Withdrawals::belongs_elsewhere(Name cluster, const Event& event) const {
  if (!lacks_cluster(event)) {
    return false;
  }
  std::vector<std::string> clusters;
  kClusters.scan_keys(store_.view(), kClusters.under(kNoCluster),
                      [&](Name each) { clusters.emplace_back(each); });
  const std::vector chosen =
      ClusterChooser(store_.view(), std::move(clusters), rules_).choose({&event, 1});
  return !chosen.empty() && std::ranges::count(chosen, cluster) == 0;
}

bool Withdrawals::note_erased(Name cluster, Name subject, TimeRange span) {
  const std::int64_t key = key_of_subject(cluster, subject);
  TimeRange& days =
      erased_subjects_.try_emplace(key, TimeRange{kDistantFuture, kDistantPast}).first->second;
  const TimeRange wider{std::min(days.from, floor_to(span.from, kDay) - kDay),
                        std::max(days.to, ceil_to(span.to, kDay) + kDay)};
  if (std::exchange(days, wider) == wider) {
    return false;
  }
  kErasedSubjects.put(store_, kNoCluster, key, wider);
  return true;
}

void Withdrawals::mask(Event& event) {
  users_.mask(event);
  auto* const message = std::get_if<JobMessage>(&event.body);
  if (message == nullptr || users_.empty()) {
    return;
  }
  if (const Name user = user_of(message->event); user == kErasedUser) {
    jobs_to_mask_[{event.cluster, message->job}] = true;
  } else if (JobEvent masked = message->event; user.empty() && users_.mask_own(masked)) {
    if (jobs_to_mask_[{event.cluster, message->job}] ||
        JobOwners(store_.view(), {event.cluster, message->job})
            .is_erased("", masked.time, users_)) {
      message->event = std::move(masked);
    }
  }
}

void Withdrawals::trim(Event& event) {
  mask(event);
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
