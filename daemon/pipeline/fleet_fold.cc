#include "daemon/pipeline/fleet_fold.h"

#include <utility>

#include "connectors/formats/encoder.h"
#include "state/schema.h"

namespace fleetpulse::pipeline {
namespace {

using state::kNoCluster;
using state::Name;

/// Raise this when the same facts and rules would fold differently. Stores then rebuild on opening.
constexpr int kFoldVersion = 3;

constexpr std::size_t kMaxWaitingEvents = 100'000;
constexpr std::size_t kMaxUncommittedBytes = 64 << 20;
constexpr std::size_t kFactsPerRetentionTurn = 50'000;
/// About how much memory a sealed job takes while it awaits a fold.
constexpr std::size_t kEventsPerSealedJob = 20;

std::string way_of_folding(const Rules& rules) {
  return std::to_string(kFoldVersion) + ' ' + state::encode(rules);
}

std::map<std::string, state::ClusterInfo> stored_clusters(const state::View& view) {
  std::map<std::string, state::ClusterInfo> clusters;
  state::kClusters.scan(
      view, state::kClusters.under(kNoCluster),
      [&](Name cluster, const state::ClusterInfo& info) { clusters.emplace(cluster, info); });
  return clusters;
}

}  // namespace

FleetFold::FleetFold(state::Store& store, const Rules& rules, ThroughputObserver observer)
    : store_(store), rules_(rules), observer_(std::move(observer)) {
  if (state::kFoldedBy.get(store.view(), kNoCluster) != way_of_folding(rules)) {
    rebuild();
    return;
  }
  for (const auto& [name, info] : stored_clusters(store.view())) {
    clusters_.try_emplace(name, store_, rules_, name, info);
  }
}

ClusterFold& FleetFold::cluster(const std::string& name) {
  return clusters_.try_emplace(name, store_, rules_, name, state::ClusterInfo{}).first->second;
}

void FleetFold::add(Event&& event) {
  ClusterFold& owner = cluster(event.cluster);
  owner.add(std::move(event));
  if (++waiting_events_ >= kMaxWaitingEvents) {
    fold();
  }
}

void FleetFold::fold() {
  for (auto& [name, each] : clusters_) {
    each.fold(observer_);
  }
  waiting_events_ = 0;
}

void FleetFold::commit() {
  fold();
  store_.commit();
  for (auto& [name, each] : clusters_) {
    each.release_idle_jobs();
  }
}

bool FleetFold::wants_commit() const {
  return store_.can_commit() && store_.uncommitted_bytes() > kMaxUncommittedBytes;
}

void FleetFold::commit_if_large() {
  if (wants_commit()) {
    commit();
  }
}

std::optional<Rejection> FleetFold::refuse_if_sealed(const Event& event) const {
  const auto* const message = std::get_if<JobMessage>(&event.body);
  const auto owner = message != nullptr ? clusters_.find(event.cluster) : clusters_.end();
  const std::optional<Time> sealed_until =
      owner != clusters_.end() ? owner->second.seal_over(message->job, message->event.time)
                               : std::nullopt;
  if (!sealed_until) {
    return std::nullopt;
  }
  Rejection rejection{.reason = RejectReason::kSealed,
                      .field = "time",
                      .cause = "retention has sealed this job up to " + format_time(*sealed_until) +
                               ", so its figures until then are final"};
  formats::append_json(event, rejection.text);
  return rejection;
}

bool FleetFold::apply_retention(Duration retention, Time now) {
  fold();
  std::size_t facts = 0;
  for (auto& [name, each] : clusters_) {
    if (facts < kFactsPerRetentionTurn) {
      facts += each.sweep(retention, now, kFactsPerRetentionTurn - facts);
    }
  }
  return facts > 0;
}

void FleetFold::rebuild() {
  fold();
  clusters_.clear();
  const ThroughputObserver observer = std::exchange(observer_, {});
  state::kFoldedBy.erase(store_, kNoCluster);

  const state::View before = store_.snapshot();
  for (const auto& [name, info] : stored_clusters(before)) {
    erase_derived(before, name);
    ClusterFold& rebuilt = clusters_.try_emplace(name, store_, rules_, name, info).first->second;
    fold_facts(before, name);
    fold();
    rebuilt.reset_counters();
  }

  state::kFoldedBy.put(store_, kNoCluster, way_of_folding(rules_));
  commit();
  observer_ = observer;
}

void FleetFold::erase_derived(const state::View& view, const std::string& cluster) {
  const auto [from, to] = state::derived_keys(cluster);
  view.scan(from, to, [&](std::string_view key, std::string_view) {
    store_.erase(key);
    commit_if_large();
    return true;
  });
}

/// Takes each job's, node's and board's facts out of the store and adds them anew. One subject's
/// facts go out and come back within one commit, so a crash loses none.
void FleetFold::fold_facts(const state::View& facts, const std::string& cluster) {
  ClusterFold& owner = this->cluster(cluster);
  const auto make_room = [&] {
    if (waiting_events_ >= kMaxWaitingEvents) {
      fold();
      commit_if_large();
    }
  };
  const auto refold = [&](const auto& table, auto to_event) {
    std::string subject;
    table.scan(facts, table.under(cluster), [&](Name name, auto part, auto items) {
      if (name != subject) {
        subject = name;
        make_room();
      }
      table.erase(store_, cluster, name, part);
      waiting_events_ += items.size();
      for (auto& item : items) {
        owner.add(Event{.body = to_event(subject, std::move(item))});
      }
    });
  };
  refold(state::kNodeEvents, [](const std::string&, NodeEvent event) { return event; });
  refold(state::kJobEvents,
         [](const std::string& job, JobEvent event) { return JobMessage{job, std::move(event)}; });
  state::kJobSeals.scan_keys(facts, state::kJobSeals.under(cluster), [&](Name job) {
    make_room();
    waiting_events_ += kEventsPerSealedJob;
    owner.book_sealed(job);
    return true;
  });
  refold(state::kPowerReadings, [](const std::string& board, PowerReading reading) {
    return PowerMessage{board, reading};
  });
}

std::map<std::string, ClusterSnapshot, std::less<>> FleetFold::snapshot() const {
  std::map<std::string, ClusterSnapshot, std::less<>> clusters;
  for (const auto& [name, each] : clusters_) {
    clusters.emplace(name, each.snapshot());
  }
  return clusters;
}

}  // namespace fleetpulse::pipeline
