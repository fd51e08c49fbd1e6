#include "state/fold/pipeline.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "state/fold/admission.h"
#include "state/fold/fleet_fold.h"
#include "state/fold/memo.h"
#include "state/history/purge.h"
#include "state/tables/schema.h"

namespace fleetpulse::state {
namespace {

constexpr std::int64_t kRejectionsKept = 100'000;

/// A message is committed whole, with its offset or its journal entry, unless it would take more
/// than this. After a crash its first part is then read twice, which repeats its rejections but
/// changes no figure.
constexpr std::size_t kMaxUncommittedBytesInMessage = 192 << 20;

std::int64_t newest_rejection_id(const View& view) {
  std::int64_t newest = 0;
  kRejected.scan_keys(view, kRejected.under(kNoCluster), [&](Descending<std::int64_t> id) {
    newest = id.value;
    return false;
  });
  return newest;
}

void assign_cluster_by_board(Event& event, const Site& site) {
  const auto* const power = std::get_if<PowerMessage>(&event.body);
  if (power == nullptr || event.cluster != kDefaultCluster || event.says_default) {
    return;
  }
  const auto has_board = [&](const auto& cluster) {
    return cluster.second.boards.contains(power->board);
  };
  if (std::ranges::count_if(site.clusters, has_board) == 1) {
    event.cluster = std::ranges::find_if(site.clusters, has_board)->first;
  }
}

}  // namespace

std::optional<Rejection> screen(const Event& event, const Site& site) {
  constexpr double kMaxOverload = 3;
  const auto* const message = std::get_if<PowerMessage>(&event.body);
  if (message == nullptr) {
    return std::nullopt;
  }
  std::optional<double> limit_watts = message->reading.limit_watts;
  if (const BoardSpec* const spec = site.find_board(event.cluster, message->board);
      !limit_watts && spec != nullptr) {
    limit_watts = spec->limit_watts;
  }
  if (!limit_watts || message->reading.watts <= kMaxOverload * *limit_watts) {
    return std::nullopt;
  }
  return Rejection{
      .reason = RejectReason::kInvalidField,
      .field = "watts",
      .cause = fmt::format("watts is {}, over three times the board's limit of {}; check the unit",
                           message->reading.watts, *limit_watts)};
}

void count_notices(const Notices& notices, InputCounters& counters) {
  for (const SkipReason reason : all_values<SkipReason>()) {
    counters.skipped[reason] += notices.skipped[reason];
  }
  for (const Warning& warning : notices.warnings) {
    ++counters.warnings[warning.kind];
  }
}

struct Pipeline::Impl {
  Impl(Store& opened, Site first_site, ThroughputObserver observer, FleetLimits limits)
      : store(opened),
        rules(first_site.rules),
        site(std::make_shared<const Site>(std::move(first_site))),
        fleet(store, rules, std::move(observer)),
        admission(store, limits),
        last_rejection_id(newest_rejection_id(store.view())) {
    admission.count_open_attempts(fleet.open_attempts());
  }

  void count_open_attempts() {
    has_admission_changed |= admission.count_open_attempts(fleet.open_attempts());
  }

  Store& store;
  const Rules rules;
  std::shared_ptr<const Site> site;
  std::shared_ptr<Memo> memo = std::make_shared<Memo>();
  FleetFold fleet;
  Admission admission;
  InputCounters counters;
  std::int64_t last_rejection_id;
  bool has_admission_changed = false;  // Since the last commit.
  std::int64_t changes_in_memo = 0;
  Purge purge;
};

Pipeline::Pipeline(Store& store, Site site, ThroughputObserver observer, FleetLimits limits)
    : impl_(std::make_unique<Impl>(store, std::move(site), std::move(observer), limits)) {}

Pipeline::~Pipeline() = default;

std::optional<Rejection> Pipeline::admit(Event& event, InputKind input) {
  assign_cluster_by_board(event, *impl_->site);
  impl_->fleet.mask_erased_users(event);
  if (std::holds_alternative<HistoryChange>(event.body)) {
    return std::nullopt;  // No limit may stand in the way of taking something back.
  }
  if (std::optional<Rejection> rejection = screen(event, *impl_->site)) {
    return rejection;
  }
  if (std::optional<Rejection> rejection = impl_->fleet.reject_if_expired(event)) {
    return rejection;
  }
  if (std::optional<Rejection> rejection = impl_->fleet.reject_if_sealed(event)) {
    return rejection;
  }
  while (impl_->admission.lacks_room_for(event) &&
         impl_->fleet.release_silent_attempts(time_of(event))) {
    impl_->count_open_attempts();
    commit_if_large(input);
  }
  return impl_->admission.admit(event, *impl_->site);
}

bool Pipeline::is_withdrawn(const Event& event) const {
  return !std::holds_alternative<HistoryChange>(event.body) &&
         impl_->fleet.withdrawals().verdict_on(event) != Withdrawals::Verdict::kKept;
}

void Pipeline::mask_erased_users(RejectedInput& input) const {
  mask(input, impl_->fleet.withdrawals().users());
}

void Pipeline::add(Event&& event) {
  const auto* const change = std::get_if<HistoryChange>(&event.body);
  // The start of an import is nothing that its sender counted.
  if (change == nullptr || change->action != HistoryAction::kImport) {
    ++impl_->counters.events[type_index_of(event)];
  }
  if (change != nullptr && !change->user_digest.empty()) {
    impl_->purge.note_erasure();
  }
  if (impl_->fleet.add(std::move(event))) {
    impl_->count_open_attempts();
  }
}

void Pipeline::keep_rejection(const RejectedInput& input) {
  ++impl_->counters.rejected[input.rejection.reason];
  const std::int64_t id = ++impl_->last_rejection_id;
  kRejected.put(impl_->store, kNoCluster, {id}, input);
  if (id > kRejectionsKept) {
    kRejected.erase(impl_->store, kNoCluster, {id - kRejectionsKept});
  }
}

void Pipeline::count(const Notices& notices) {
  count_notices(notices, impl_->counters);
}

void Pipeline::defer_cluster_assignment() {
  impl_->fleet.defer_cluster_assignment();
}

void Pipeline::commit_if_large(InputKind input) {
  if (impl_->fleet.wants_commit() &&
      (input == InputKind::kFile ||
       impl_->store.uncommitted_bytes() > kMaxUncommittedBytesInMessage)) {
    impl_->fleet.commit();
  }
}

void Pipeline::change_site(Site site) {
  site.rules = impl_->rules;
  site.time_zone = impl_->site->time_zone;
  impl_->site = std::make_shared<const Site>(std::move(site));
  impl_->memo = std::make_shared<Memo>();
}

std::shared_ptr<const Snapshot> Pipeline::publish(std::optional<Time> now) {
  impl_->fleet.fold();
  if (const std::int64_t done = impl_->fleet.changes_carried_out();
      std::exchange(impl_->changes_in_memo, done) != done) {
    impl_->memo = std::make_shared<Memo>();
  }
  auto snapshot = std::make_shared<Snapshot>(Snapshot{.site = impl_->site,
                                                      .store = impl_->store.snapshot(),
                                                      .clusters = impl_->fleet.snapshot(),
                                                      .counters = impl_->counters,
                                                      .memo = impl_->memo});
  snapshot->now = now.value_or(snapshot->newest_event());
  TrainingChanges& changes = snapshot->training_changes;
  changes.inference_samples = impl_->counters.events[type_index_of({.body = InferenceSample{}})];
  for (const auto& [name, cluster] : snapshot->clusters) {
    for (const std::int64_t ended : cluster.counters.attempts_ended.values) {
      changes.attempts += ended;
    }
  }
  impl_->count_open_attempts();
  return snapshot;
}

void Pipeline::commit(const LogPositions& positions) {
  for (const auto& [partition, position] : positions) {
    const auto& [topic, number] = partition;
    // Writing only the positions that moved leaves an idle daemon nothing to sync.
    if (kPositions.get(impl_->store.view(), kNoCluster, topic, number) != position) {
      kPositions.put(impl_->store, kNoCluster, topic, number, position);
    }
  }
  impl_->fleet.commit();
  impl_->count_open_attempts();
  impl_->has_admission_changed = false;
}

bool Pipeline::wants_commit() const {
  return impl_->fleet.wants_commit() ||
         ((impl_->has_admission_changed || impl_->fleet.has_uncommitted_changes()) &&
          impl_->store.can_commit());
}

bool Pipeline::purge_erased_names() {
  return !impl_->fleet.has_uncommitted_changes() && impl_->purge.run_if_due(impl_->store);
}

bool Pipeline::apply_retention(Duration retention, Time now) {
  return impl_->fleet.apply_retention(retention, now);
}

bool Pipeline::expire(Duration history, Time now) {
  return impl_->fleet.expire(history, now, impl_->site->time_zone);
}

LogPositions Pipeline::committed_positions() const {
  LogPositions positions;
  const auto add_position = [&](Name topic, std::int64_t partition, const LogPosition& position) {
    positions[{std::string{topic}, static_cast<std::int32_t>(partition)}] = position;
  };
  kPositions.scan(impl_->store.view(), kPositions.under(kNoCluster), add_position);
  return positions;
}

void Pipeline::rebuild() {
  impl_->fleet.rebuild();
  impl_->fleet.reconsider_unassigned();
  impl_->fleet.commit();
}

}  // namespace fleetpulse::state
