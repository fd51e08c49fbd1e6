#include "state/fold/admission.h"

#include <absl/hash/hash.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

#include "state/tables/admitted_names.h"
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

/// A name that an event bears. Empty if it bears none of the kind.
struct Admission::Claim {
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
  kAdmittedNames.scan(
      store.view(), kAdmittedNames.under(kNoCluster),
      [&](std::int64_t kind, Name cluster, Name name, const std::string& /*nothing*/) {
        const Claim claim{.kind = static_cast<Kind>(kind), .name = name};
        known_.insert(claim.hash_in(cluster));
        ++counts_[claim.kind];
      });
}

std::optional<Rejection> Admission::admit(const Event& event, const Site& site) {
  const Name cluster = event.cluster;
  const std::array claims{Claim{Kind::kCluster, "cluster", limits_.clusters, cluster},
                          Claim{Kind::kHardware, "hardware", limits_.hardware, hardware_of(event)},
                          Claim{Kind::kTeam, "team", limits_.teams, team_of(event)},
                          Claim{Kind::kBoard, "board", limits_.boards, board_of(event)}};
  const auto is_new = [&](const Claim& claim) {
    return !claim.name.empty() && !known_.contains(claim.hash_in(cluster));
  };
  if (std::optional<Rejection> rejection = refuse_new_attempt(event)) {
    return rejection;
  }
  if (std::ranges::none_of(claims, is_new)) {
    return std::nullopt;
  }
  for (const Claim& claim : claims) {
    if (is_new(claim) && counts_[claim.kind] >= claim.limit &&
        !claim.is_configured(cluster, site)) {
      return Rejection{
          .reason = RejectReason::kTooLarge,
          .field = std::string{claim.field},
          .cause = fmt::format("{0} '{1}' is new, and the store has its limit of {2} {0} names; "
                               "only those in the configuration are still added",
                               claim.field, claim.name, claim.limit)};
    }
  }
  for (const Claim& claim : claims) {
    if (is_new(claim)) {
      known_.insert(claim.hash_in(cluster));
      ++counts_[claim.kind];
      kAdmittedNames.put(store_, kNoCluster, static_cast<std::int64_t>(claim.kind), cluster,
                         claim.name, {});
    }
  }
  return std::nullopt;
}

bool Admission::count_open_attempts(const std::map<std::string_view, std::size_t>& by_cluster) {
  const auto crowded_before = std::exchange(crowded_clusters_, {});
  std::size_t open = 0;
  for (const auto& [cluster, attempts] : by_cluster) {
    open += attempts;
    if (attempts >= limits_.open_attempts_in_a_cluster) {
      crowded_clusters_.emplace(cluster);
    }
  }
  const bool was_fleet_crowded = std::exchange(is_fleet_crowded_, open >= limits_.open_attempts);
  return is_fleet_crowded_ != was_fleet_crowded || crowded_clusters_ != crowded_before;
}

bool Admission::lacks_room_for(const Event& event) const {
  const auto* message = std::get_if<JobMessage>(&event.body);
  return message != nullptr && (is_fleet_crowded_ || crowded_clusters_.contains(event.cluster)) &&
         may_open_attempt(*message, event.cluster, store_.view());
}

std::optional<Rejection> Admission::refuse_new_attempt(const Event& event) const {
  if (!lacks_room_for(event)) {
    return std::nullopt;
  }
  return Rejection{
      .reason = RejectReason::kTooLarge,
      .field = "job",
      .cause = fmt::format(
          "job '{}' is not running, and {} has its limit of {} open attempts; send "
          "job.ended for those that are over",
          std::get<JobMessage>(event.body).job, is_fleet_crowded_ ? "the store" : "its cluster",
          is_fleet_crowded_ ? limits_.open_attempts : limits_.open_attempts_in_a_cluster)};
}

}  // namespace fleetpulse::state
