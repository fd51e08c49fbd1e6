#include "state/fold/fleet_fold.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/log.h"
#include "events/limits.h"
#include "state/fold/fold_version.h"
#include "state/tables/expiry.h"
#include "state/tables/names.h"
#include "state/tables/schema.h"

namespace fleetpulse::state {
namespace {

// Folding a job costs as much as adding several events, so a fleet with more open attempts queues
// more events for each fold. The bounds limit the memory that queued events take.
constexpr std::size_t kWorkPerOpenAttempt = 16;
constexpr std::size_t kLeastWorkPerFold = 100'000;
constexpr std::size_t kMostWorkPerFold = 800'000;

constexpr std::size_t kMaxUncommittedBytes = 64 << 20;
constexpr std::size_t kFactsPerRetentionTurn = 50'000;
constexpr std::size_t kWorkPerSealedJob = 20;
constexpr std::size_t kSilentAttemptsPerTurn = 512;

std::string fold_fingerprint(const Rules& rules) {
  return std::to_string(kFoldVersion) + ' ' + encode(rules);
}

std::map<std::string, ClusterInfo> stored_clusters(const View& view) {
  std::map<std::string, ClusterInfo> clusters;
  kClusters.scan(view, kClusters.under(kNoCluster),
                 [&](Name cluster, const ClusterInfo& info) { clusters.emplace(cluster, info); });
  return clusters;
}

/// A closing is no sign of life: it makes no cluster known, and does not move the event clock.
void keep_closed_statement(Store& store, Name cluster, const ClosedStatementPart& closed) {
  const auto& [time, month, id, part, parts, text] = closed;
  // Of two texts for one part the greater stays, so that order of arrival leaves no trace.
  if (kClosedStatements.get(store.view(), cluster, month, time, id, parts, part) < text) {
    kClosedStatements.put(store, cluster, month, time, id, parts, part, text);
  }
}

}  // namespace

bool needs_rebuild(const View& store, const Rules& rules) {
  return kFoldedBy.get(store, kNoCluster) != fold_fingerprint(rules);
}

FleetFold::FleetFold(Store& store, const Rules& rules, ThroughputObserver observer)
    : store_(store), rules_(rules), observer_(std::move(observer)) {
  if (needs_rebuild(store.view(), rules)) {
    rebuild();
  } else {
    for (const auto& [name, info] : stored_clusters(store.view())) {
      clusters_.try_emplace(name, store_, rules_, name, info);
    }
  }
  for (const auto& [name, each] : clusters_) {
    expired_before_ =
        std::max(expired_before_, kExpiredBefore.get(store.view(), name).value_or(kDistantPast));
  }
  if (kAssignmentUnderWay.contains(store.view(), kDefaultCluster)) {
    unassigned_.reconsider_all();
  }
  has_changes_due_ = resumes_changes_ = has_uncommitted_changes_ =
      has_rows(store.view(), kChangesDue.under(kNoCluster));
}

ClusterFold& FleetFold::cluster(const std::string& name) {
  return clusters_.try_emplace(name, store_, rules_, name, ClusterInfo{}).first->second;
}

NodeNamer& FleetFold::namer(const std::string& cluster) {
  return namers_.try_emplace(cluster, store_, cluster).first->second;
}

Provenance& FleetFold::provenance(const std::string& cluster) {
  const auto known = provenances_.find(cluster);
  return known != provenances_.end()
             ? known->second
             : provenances_.try_emplace(cluster, store_, cluster, namer(cluster)).first->second;
}

bool FleetFold::has_named_cluster() const {
  return clusters_.size() > 1 ||
         (!clusters_.empty() && clusters_.begin()->first != kDefaultCluster);
}

bool FleetFold::add(Event&& event) {
  if (std::holds_alternative<HistoryChange>(event.body)) {
    take_change(std::move(event));
    return false;
  }
  if (withdrawals_.verdict_on(event) != Withdrawals::Verdict::kKept) {
    add_to_its_cluster(std::move(event), /*names_cluster=*/true);  // At most as a sign of life.
  } else if (const bool is_unassigned = lacks_cluster(event) && has_named_cluster();
             is_unassigned && std::holds_alternative<GpuSample>(event.body)) {
    add_unassigned_sample(std::move(event));
  } else if (is_unassigned) {
    waiting_work_ += unassigned_.hold(std::move(event));
  } else {
    if (event.says_default) {
      unassigned_.keep_in_default(event);
    } else if (event.cluster != kDefaultCluster && clusters_.contains(kDefaultCluster)) {
      unassigned_.note_named(event);
    }
    add_to_its_cluster(std::move(event), /*names_cluster=*/true);
  }
  if (!is_fold_due()) {
    return false;
  }
  if (defers_assignment_) {
    assign_held_events();
    fold_clusters();
  } else {
    fold();
  }
  return true;
}

void FleetFold::add_to_its_cluster(Event&& event, bool names_cluster) {
  if (const auto verdict = withdrawals_.verdict_on(event); verdict != Withdrawals::Verdict::kKept) {
    if (verdict == Withdrawals::Verdict::kNeverHeard && !withdrawals_.is_undone(event)) {
      note_erased(event);
    }
    const std::optional minute = goodput::FeedMinute::of(event);
    if (verdict == Withdrawals::Verdict::kNeverHeard || !minute ||
        !clusters_.contains(event.cluster)) {
      return;
    }
    event = {.cluster = event.cluster, .body = minute->to_signs(), .import_id = event.import_id};
  }
  withdrawals_.trim(event);

  Provenance& senders = provenance(event.cluster);
  if (senders.needs_fold_before(event)) {
    fold_clusters();
  }
  if (const auto* const closed = std::get_if<ClosedStatementPart>(&event.body)) {
    const auto owner = clusters_.find(event.cluster);
    senders.record(event, "", owner != clusters_.end() ? owner->second.info() : ClusterInfo{},
                   names_cluster);
    keep_closed_statement(store_, event.cluster, *closed);
    if (!withdrawals_.users().empty()) {
      unmasked_closings_.emplace(event.cluster, closed->month);
      has_changes_due_ = true;
    }
    return;
  }
  std::optional<Event> as_arrived;
  if (!event.full_node_names.empty()) {
    if (senders.has_imports() || !event.import_id.empty()) {
      as_arrived = event;
    }
    namer(event.cluster).rename(event, names_cluster);
  }
  ClusterFold& owner = cluster(event.cluster);
  const auto* const of_node = std::get_if<NodeEvent>(&event.body);
  const auto* const sample = std::get_if<GpuSample>(&event.body);
  Name node = sample != nullptr ? sample->node : Name{};
  if (of_node != nullptr) {
    node = of_node->node.empty() ? of_node->pod : of_node->node;
  }
  senders.record(as_arrived ? *as_arrived : event, node, owner.info(), names_cluster);
  waiting_work_ += owner.add(std::move(event));
}

void FleetFold::fold() {
  defers_assignment_ = false;
  fold_clusters();
  assign_clusters();
  if (has_changes_due_) {
    carry_out_changes();
  }
  revise_late_arrivals();
}

void FleetFold::fold_clusters() {
  for (auto& [name, senders] : provenances_) {
    senders.flush();
  }
  clusters_of_sampled_nodes_.clear();
  std::size_t open = 0;
  for (auto& [name, each] : clusters_) {
    each.fold(observer_);
    open += each.open_attempts();
  }
  if (std::exchange(waiting_work_, 0) > 0) {
    next_search_for_silent_ = kDistantPast;
  }
  open_at_last_fold_ = open;
}

bool FleetFold::is_fold_due() const {
  return waiting_work_ >=
         std::clamp(kWorkPerOpenAttempt * open_at_last_fold_, kLeastWorkPerFold, kMostWorkPerFold);
}

std::map<std::string_view, std::size_t> FleetFold::open_attempts() const {
  std::map<std::string_view, std::size_t> counts;
  for (const auto& [name, each] : clusters_) {
    counts.emplace(name, each.open_attempts());
  }
  return counts;
}

void FleetFold::commit() {
  fold();
  store_.commit();
  has_uncommitted_changes_ = false;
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

std::optional<Rejection> FleetFold::reject_if_sealed(const Event& event) {
  const auto* const message = std::get_if<JobMessage>(&event.body);
  const auto owner = message != nullptr ? clusters_.find(event.cluster) : clusters_.end();
  if (owner == clusters_.end()) {
    return std::nullopt;
  }
  if (const std::optional until = owner->second.seal_covering(*message)) {
    return Rejection{.reason = RejectReason::kSealed,
                     .field = "time",
                     .cause = "retention has sealed this job up to " + format_time(*until) +
                              ", so the figures of its attempts until then are final"};
  }
  return std::nullopt;
}

bool FleetFold::release_silent_attempts(Time time) {
  if (time < next_search_for_silent_) {
    return false;
  }
  fold();
  std::size_t released = 0;
  for (auto& [name, each] : clusters_) {
    // `time` comes from an event, whose clock may be ahead by up to kMaxTimeAhead.
    released += each.presume_ended(time - kMaxTimeAhead, kSilentAttemptsPerTurn - released);
  }
  fold();
  next_search_for_silent_ = released == 0 ? time + kHour : kDistantPast;
  return released > 0;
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

/// Logs each tenth of a rebuild, by the rows that it has read.
class FleetFold::RebuildProgress {
 public:
  /// Folding a row of facts takes about as long as erasing this many derived ones.
  static constexpr std::int64_t kWorkPerFactRow = 30;

  explicit RebuildProgress(const View& view) {
    for (const auto& [name, info] : stored_clusters(view)) {
      const auto count = [&](const KeyRange& rows, std::int64_t work) {
        view.scan(rows.from, rows.to, [&](std::string_view, std::string_view) {
          total_ += work;
          return true;
        });
      };
      if (total_ == 0) {
        log(LogLevel::kInfo, "recomputing the store's figures from its facts");
      }
      count(derived_keys(name), 1);
      for (const KeyRange& facts :
           {kNodeEvents.under(name), kJobEvents.under(name), kJobSeals.under(name),
            kPowerReadings.under(name), kGpuSamples.under(name)}) {
        count(facts, kWorkPerFactRow);
      }
    }
  }

  void add(std::int64_t work) {
    const std::int64_t tenths_before = done_ * 10 / total_;
    done_ += work;
    if (const std::int64_t tenths = done_ * 10 / total_; tenths > tenths_before && tenths < 10) {
      log(LogLevel::kInfo, fmt::format("recomputed {}0% of the store's figures", tenths));
    }
  }

  void finish() const {
    if (total_ > 0) {
      log(LogLevel::kInfo, "recomputed all of the store's figures");
    }
  }

 private:
  std::int64_t total_ = 0;
  std::int64_t done_ = 0;
};

void FleetFold::rebuild() {
  fold();
  clusters_.clear();
  expiry_passes_.clear();
  const ThroughputObserver observer = std::exchange(observer_, {});
  kFoldedBy.erase(store_, kNoCluster);

  const View before = store_.snapshot();
  RebuildProgress progress{before};
  for (const auto& [name, info] : stored_clusters(before)) {
    erase_derived(before, name, progress);
    ClusterFold& rebuilt = clusters_.try_emplace(name, store_, rules_, name, info).first->second;
    fold_facts(before, name, progress);
    fold();
    rebuilt.reset_counters();
  }

  kFoldedBy.put(store_, kNoCluster, fold_fingerprint(rules_));
  commit();
  progress.finish();
  observer_ = observer;
}

void FleetFold::erase_derived(const View& view, const std::string& cluster,
                              RebuildProgress& progress) {
  const auto [from, to] = derived_keys(cluster);
  view.scan(from, to, [&](std::string_view key, std::string_view) {
    store_.erase(key);
    progress.add(1);
    commit_if_large();
    return true;
  });
}

/// Takes each job's, node's and board's facts out of the store and adds them anew. One subject's
/// facts go out and come back within one commit, so a crash loses none.
void FleetFold::fold_facts(const View& facts, const std::string& cluster,
                           RebuildProgress& progress) {
  ClusterFold& owner = this->cluster(cluster);
  const auto make_room = [&] {
    if (is_fold_due()) {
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
      progress.add(RebuildProgress::kWorkPerFactRow);
      table.erase(store_, cluster, name, part);
      for (auto& item : items) {
        waiting_work_ += owner.add(Event{.body = to_event(subject, std::move(item))});
      }
    });
  };
  // These come first, since a start can end a fault.
  kKeptStarts.scan_keys(facts, kKeptStarts.under(cluster),
                        [&](Name node, Time time) { keep_start(store_, cluster, node, time); });
  refold(kNodeEvents, [](const std::string&, NodeEvent event) { return event; });
  refold(kJobEvents,
         [](const std::string& job, JobEvent event) { return JobMessage{job, std::move(event)}; });
  kJobSeals.scan_keys(facts, kJobSeals.under(cluster), [&](Name job) {
    make_room();
    progress.add(RebuildProgress::kWorkPerFactRow);
    waiting_work_ += kWorkPerSealedJob;
    owner.book_sealed(job);
  });
  refold(kPowerReadings, [](const std::string& board, PowerReading reading) {
    return PowerMessage{board, reading};
  });
  kGpuSamples.scan_keys(facts, kGpuSamples.under(cluster), [&](Name node, Time hour) {
    make_room();
    progress.add(RebuildProgress::kWorkPerFactRow);
    waiting_work_ += owner.book_samples(std::string{node}, hour);
  });
}

std::map<std::string, ClusterSnapshot, std::less<>> FleetFold::snapshot() const {
  std::map<std::string, ClusterSnapshot, std::less<>> clusters;
  for (const auto& [name, each] : clusters_) {
    if (each.info().last_time() != kDistantPast) {
      clusters.emplace(name, each.snapshot());
    }
  }
  return clusters;
}

}  // namespace fleetpulse::state
