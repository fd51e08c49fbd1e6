#include "state/fold/admission.h"

#include <absl/hash/hash.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

#include "state/tables/schema.h"

namespace fleetpulse::state {
namespace {

Name hardware_of(const Event& event) {
  if (const auto* job = std::get_if<JobMessage>(&event.body)) {
    return job->event.descriptors ? job->event.descriptors->hardware : Name{};
  }
  if (const auto* node = std::get_if<NodeEvent>(&event.body)) {
    return node->hardware;
  }
  if (const auto* gpu = std::get_if<GpuSample>(&event.body)) {
    return gpu->hardware;
  }
  const auto* sample = std::get_if<InferenceSample>(&event.body);
  return sample != nullptr ? sample->serving.hardware : Name{};
}

Name team_of(const Event& event) {
  const auto* job = std::get_if<JobMessage>(&event.body);
  return job != nullptr && job->event.descriptors ? job->event.descriptors->team : Name{};
}

Name board_of(const Event& event) {
  const auto* power = std::get_if<PowerMessage>(&event.body);
  return power != nullptr ? power->board : Name{};
}

bool may_open_attempt(const JobMessage& message, Name cluster, const View& view) {
  const JobEventType type = message.event.type;
  if (type == JobEventType::kEnded || type == JobEventType::kPodEnded ||
      type == JobEventType::kSubmitted || type == JobEventType::kError) {
    return false;
  }
  const std::optional head = kJobHeads.get(view, cluster, message.job);
  if (!head) {
    return true;
  }
  return !head->is_running() && (head->is_queued || message.event.time > head->last_event);
}

}  // namespace

/// One of an event's names that counts towards a limit. `name` is empty if the event has none of
/// this kind.
struct Admission::CountedName {
  Kind kind;
  std::string_view field;
  std::size_t limit;
  Name name;

  std::size_t hash_in(Name cluster) const { return absl::HashOf(kind, cluster, name); }

  bool is_configured(Name cluster, const Site& site) const {
    switch (kind) {
      case Kind::kCluster:
        return site.clusters.contains(name);
      case Kind::kHardware:
        return site.hardware.find(name) != nullptr;
      case Kind::kTeam:
        return std::ranges::find(site.budgets, name, &Budget::team) != site.budgets.end();
      case Kind::kBoard:
        break;
    }
    return site.find_board(cluster, name) != nullptr;
  }
};

Admission::Admission(Store& store, FleetLimits limits) : store_(store), limits_(limits) {
  kAdmittedNames.scan_keys(store.view(), kAdmittedNames.under(kNoCluster),
                           [&](std::int64_t kind, Name cluster, Name name) {
                             const CountedName counted{.kind = static_cast<Kind>(kind),
                                                       .name = name};
                             known_.insert(counted.hash_in(cluster));
                             ++counts_[counted.kind];
                           });
}

std::optional<Rejection> Admission::admit(const Event& event, const Site& site) {
  const Name cluster = event.cluster;
  const std::array names{
      CountedName{Kind::kCluster, "cluster", limits_.clusters, cluster},
      CountedName{Kind::kHardware, "hardware", limits_.hardware, hardware_of(event)},
      CountedName{Kind::kTeam, "team", limits_.teams, team_of(event)},
      CountedName{Kind::kBoard, "board", limits_.boards, board_of(event)}};
  const auto is_new = [&](const CountedName& counted) {
    return !counted.name.empty() && !known_.contains(counted.hash_in(cluster));
  };
  if (lacks_room_for(event)) {
    return rejection_of_new_attempt(event);
  }
  if (std::ranges::none_of(names, is_new)) {
    return std::nullopt;
  }
  for (const CountedName& counted : names) {
    if (is_new(counted) && counts_[counted.kind] >= counted.limit &&
        !counted.is_configured(cluster, site)) {
      return Rejection{
          .reason = RejectReason::kTooLarge,
          .field = std::string{counted.field},
          .cause = fmt::format("{0} '{1}' is new, and the store has its limit of {2} {0} names; "
                               "only those in the configuration are still added",
                               counted.field, counted.name, counted.limit)};
    }
  }
  for (const CountedName& counted : names) {
    if (is_new(counted)) {
      known_.insert(counted.hash_in(cluster));
      ++counts_[counted.kind];
      kAdmittedNames.put(store_, kNoCluster, static_cast<std::int64_t>(counted.kind), cluster,
                         counted.name, {});
    }
  }
  return std::nullopt;
}

bool Admission::count_open_attempts(const std::map<std::string_view, std::size_t>& by_cluster) {
  const auto full_before = std::exchange(full_clusters_, {});
  std::size_t open = 0;
  for (const auto& [cluster, attempts] : by_cluster) {
    open += attempts;
    if (attempts >= limits_.open_attempts_in_a_cluster) {
      full_clusters_.emplace(cluster);
    }
  }
  const bool was_fleet_full = std::exchange(is_fleet_full_, open >= limits_.open_attempts);
  return is_fleet_full_ != was_fleet_full || full_clusters_ != full_before;
}

bool Admission::lacks_room_for(const Event& event) const {
  const auto* message = std::get_if<JobMessage>(&event.body);
  return message != nullptr && (is_fleet_full_ || full_clusters_.contains(event.cluster)) &&
         may_open_attempt(*message, event.cluster, store_.view());
}

Rejection Admission::rejection_of_new_attempt(const Event& event) const {
  return Rejection{
      .reason = RejectReason::kTooLarge,
      .field = "job",
      .cause = fmt::format(
          "job '{}' is not running, and {} has its limit of {} open attempts; send "
          "job.ended for those that are over",
          std::get<JobMessage>(event.body).job, is_fleet_full_ ? "the store" : "its cluster",
          is_fleet_full_ ? limits_.open_attempts : limits_.open_attempts_in_a_cluster)};
}

}  // namespace fleetpulse::state
