// The part of the fold that undoes imports and erases facts. state/history/edits.h works out what
// is to change; here each subject is erased, and what is left of it is added again.

#include <absl/cleanup/cleanup.h>

#include <algorithm>
#include <map>
#include <utility>

#include "events/node_name.h"
#include "state/fold/fleet_fold.h"
#include "state/history/edits.h"
#include "state/history/job_owners.h"
#include "state/history/sampled_hours.h"
#include "state/history/sealed_jobs.h"
#include "state/tables/board_energy.h"
#include "state/tables/expiry.h"
#include "state/tables/names.h"
#include "state/tables/node_uses.h"
#include "state/tables/power_history.h"
#include "state/tables/schema.h"

namespace fleetpulse::state {
namespace {

constexpr std::size_t kWorkPerEdit = 20;
/// Each takes about 150 bytes until the commit.
constexpr std::size_t kMostRowsRemovedAtOnce = 1'000'000;

/// The extent of each sender's facts, from all that the cluster has.
std::map<std::string, ClusterInfo> measure_extents(const Facts& facts) {
  std::map<std::string, ClusterInfo> extents;
  for (const FactKind kind : all_values<FactKind>()) {
    if (kind == FactKind::kParent || kind == FactKind::kFeed || kind == FactKind::kSampledHour) {
      continue;
    }
    for (auto subject = facts.subject_after(kind, ""); subject;
         subject = facts.subject_after(kind, *subject)) {
      for (const Event& event : facts.reported(kind, *subject)) {
        extents[event.import_id].include(event);
      }
      if (const JobKey key{facts.cluster(), *subject};
          kind == FactKind::kJob && final_stretch(facts.view(), key)) {
        for (const Event& event : sealed_as_events(facts.view(), key)) {
          extents[std::string{kLive}].include(event);
        }
      }
    }
  }
  for (const std::string& subject : outermost_sampled_hours(facts.view(), facts.cluster())) {
    for (const Event& event : facts.reported(FactKind::kSampledHour, subject)) {
      extents[event.import_id].include(event);
    }
  }
  return extents;
}

/// `found`, but from the old first time if that was a thinned reading's or a poll's, which the
/// store does not have as an event.
ClusterInfo narrowed(const ClusterInfo& old, ClusterInfo found, const Facts& facts) {
  const Time minute = floor_to(old.first_time, kMinute);
  const std::vector minutes =
      kFeedMinutes.get_or_default(facts.view(), facts.cluster(), {floor_to(minute, kHour)});
  const auto heard = std::ranges::find(minutes, minute, &goodput::FeedMinute::time);
  if (heard != minutes.end() &&
      (heard->has_poll || (heard->has_meter && found.first_time < minute + kMinute))) {
    found.first_time = std::min(found.first_time, old.first_time);
  }
  return found;
}

/// Thinning drops up to a minute at the beginning, and GPU samples are stored in whole seconds.
bool reaches_a_bound(const ClusterInfo& erased, const ClusterInfo& whole) {
  return erased.first_time < whole.first_time + kMinute ||
         std::ranges::any_of(
             all_values<Feed>(),
             [&](Feed feed) {
               return erased.last_event[feed] &&
                      *erased.last_event[feed] + std::chrono::seconds{1} > whole.last_event[feed];
             });
}

/// Whether any sender but `import` has named the cluster.
bool is_named_without(const View& view, Name cluster, Name import) {
  bool is_named = false;
  kContributions.scan(view, kContributions.under(cluster),
                      [&](Name sender, const Contribution& brought) {
                        is_named = sender != import && brought.names_cluster;
                        return !is_named;
                      });
  return is_named;
}

/// Whether undoing `import` comes to removing the cluster, and one commit can do that. Closed
/// statements outlive their cluster, so those of an import need edits.
bool is_all_of_cluster(const View& view, const std::string& cluster, Name import) {
  bool is_all = !kExpiredBefore.contains(view, cluster);  // Kept totals name no sender.
  kContributions.scan(
      view, kContributions.under(cluster), [&](Name sender, const Contribution& brought) {
        is_all &= sender == import ? brought.reports[FactKind::kClosing] == 0
                                   : sender == kLive && brought.extent == ClusterInfo{};
      });
  std::size_t rows = 0;
  const auto [from, to] = KeyRange::with_prefix(cluster + '\0');
  view.scan(from, to, [&](std::string_view, std::string_view) {
    return is_all = is_all && ++rows <= kMostRowsRemovedAtOnce;
  });
  return is_all;
}

/// A node is given by its short name.
std::optional<Subject> job_or_node_of(const Edit& edit) {
  if (edit.kind == FactKind::kJob) {
    return Subject{Subject::Kind::kJob, edit.subject};
  }
  if (edit.kind != FactKind::kNode && edit.kind != FactKind::kSampledHour) {
    return std::nullopt;
  }
  const std::string node =
      edit.kind == FactKind::kNode ? edit.subject : SampledHour::named(edit.subject).node;
  return Subject{Subject::Kind::kNode, std::string{short_node_name(node)}};
}

void erase_from_kept_totals(Store& store, Name cluster, const ClusterInfo& info,
                            const HistoryChange& change, const ErasedUsers& users) {
  if (!change.user_digest.empty()) {
    mask_kept_totals(store, cluster, users);
  } else if (change.action == HistoryAction::kErase && change.is_cluster_wide()) {
    for (const std::string& key :
         kept_totals_within(store.view(), cluster, info.first_time, change.range())) {
      store.erase(key);
    }
  }
}

void mask_own_records(Store& store, const ErasedUsers& users) {
  const View before = store.snapshot();
  kRejected.scan(before, kRejected.under(kNoCluster), [&](auto id, RejectedInput&& input) {
    if (mask(input, users)) {
      kRejected.put(store, kNoCluster, id, input);
    }
  });
  kAdmittedNames.scan_keys(before, kAdmittedNames.under(kNoCluster),
                           [&](std::int64_t kind, Name cluster, Name name) {
                             // A name that is still in use is admitted again after a restart.
                             if (std::string masked{name}; users.mask_names(masked)) {
                               kAdmittedNames.erase(store, kNoCluster, kind, cluster, name);
                             }
                           });
  kHistoryChanges.scan(before, kHistoryChanges.under(kNoCluster),
                       [&](std::int64_t action, Name id, Event&& change) {
                         if (users.mask(change)) {
                           kHistoryChanges.put(store, kNoCluster, action, id, change);
                         }
                       });
}

}  // namespace

bool mask(RejectedInput& input, const ErasedUsers& users) {
  bool has_changed = false;
  for (std::string* text : {&input.origin.source, &input.rejection.cause, &input.rejection.text}) {
    has_changed |= !users.empty() && users.mask_names(*text);
  }
  if (has_changed) {  // The input is then taken to be that user's own.
    users.mask_words(input.rejection.cause);
    users.mask_words(input.rejection.text);
  }
  return has_changed;
}

void ClusterFold::erase_facts(FactKind kind, const std::string& subject, TimeRange hours) {
  needs_fold_ = true;
  Store& store = context_.store;
  const Name cluster = context_.cluster;
  switch (kind) {
    case FactKind::kJob:
      erase_job(subject);
      listings_.erase_job(subject);
      if (kJobSeals.contains(store.view(), cluster, subject)) {
        kBackfilledEvents.erase(store, cluster, subject);
        kBackfills.erase(store, cluster, subject);
      }
      break;
    case FactKind::kNode:
      apply_fault_changes(subject,
                          erase_node_events(store, cluster, subject, hours, context_.rules));
      break;
    case FactKind::kBoard:
      erase_power_readings(store, cluster, subject, hours);
      break;
    case FactKind::kParent:
      kBoardParents.erase(store, cluster, subject);
      break;
    case FactKind::kInference:
      kInferenceSamples.erase(store, cluster, std::stoll(subject));
      break;
    case FactKind::kLists:
      listings_.erase_complete_lists();
      break;
    case FactKind::kClosing:
      erase_rows(store, kClosedStatements.under(cluster, Name{subject}));
      break;
    case FactKind::kFeed:
      feed_.erase(hours);
      break;
    case FactKind::kSampledHour: {
      const SampledHour sampled = SampledHour::named(subject);
      erase_samples(sampled.node, sampled.range());
      break;
    }
  }
}

void ClusterFold::erase_kept_starts(TimeRange range) {
  kKeptStarts.scan_keys(context_.store.snapshot(), kKeptStarts.under(context_.cluster),
                        [&](Name node, Time time) {
                          if (range.contains(time)) {
                            forget_start(context_.store, context_.cluster, node, time);
                            context_.fault_indexer.note(node, {.repairs_changed = range});
                          }
                        });
  context_.fault_indexer.flush();
}

// Which of the nodes had the expired attempts is no longer known. The one in use longest is
// likeliest.
void ClusterFold::rename_kept_starts(const std::string& short_name) {
  const View& view = context_.store.view();
  std::vector<Time> starts;
  kKeptStarts.scan_keys(view, kKeptStarts.under(context_.cluster, Name{short_name}),
                        [&](Name, Time time) { starts.push_back(time); });
  const std::vector names = full_names_of(view, context_.cluster, short_name);
  if (starts.empty() || names.empty()) {
    return;
  }
  const std::string oldest = std::ranges::min(
      names, {}, [&](Name node) { return first_start_on(view, context_.cluster, node); });
  for (const Time time : starts) {
    forget_start(context_.store, context_.cluster, short_name, time);
    keep_start(context_.store, context_.cluster, oldest, time);
  }
  context_.fault_indexer.note(short_name, {.repairs_changed = {kDistantPast, kDistantFuture}});
  context_.fault_indexer.flush();
}

bool ClusterFold::narrow_to(ClusterInfo extent) {
  const View& view = context_.store.view();
  const auto forget_unless_in = [&](Feed feed, const auto&... tables) {
    if (!(has_rows(view, tables.under(context_.cluster)) || ...)) {
      extent.last_event[feed].reset();
    }
  };
  forget_unless_in(Feed::kJobs, kJobHeads, kJobListings, kCompleteLists);
  forget_unless_in(Feed::kFaults, kNodeEvents);
  forget_unless_in(Feed::kPower, kLastBoardHours);
  forget_unless_in(Feed::kInference, kInferenceSamples);
  forget_unless_in(Feed::kGpuSamples, kGpuSamples);
  kBoardParents.scan_keys(context_.store.snapshot(), kBoardParents.under(context_.cluster),
                          [&](Name board) {
                            if (!kLastBoardHours.contains(view, context_.cluster, board)) {
                              kBoardParents.erase(context_.store, context_.cluster, board);
                            }
                          });
  if (const std::optional first_day = first_kept_day(view, context_.cluster)) {
    std::optional<Time>& last = extent.last_event[Feed::kJobs];
    extent.first_time = std::min(extent.first_time, std::max(info_.first_time, *first_day));
    last = std::max(
        last, std::min(info_.last_event[Feed::kJobs], kExpiredBefore.get(view, context_.cluster)));
  }
  info_ = extent;
  needs_fold_ = true;
  return info_.last_time() != kDistantPast;
}

void FleetFold::take_change(Event&& event) {
  withdrawals_.trim(event);
  const auto& change = std::get<HistoryChange>(event.body);
  const std::int64_t action = key_part(change.action);
  const std::string id = id_of(event);
  const std::optional known = kHistoryChanges.get(store_.view(), kNoCluster, action, id);
  // Of two tellings of one change the earlier stays, so that order of arrival leaves no trace.
  if (!known ||
      std::pair{change.time, encode(event)} < std::pair{time_of(*known), encode(*known)}) {
    kHistoryChanges.put(store_, kNoCluster, action, id, event);
  }
  if (known || change.action == HistoryAction::kImport) {
    return;
  }
  withdrawals_.add(event);
  kChangesDue.put(store_, kNoCluster, action, id, {});
  if (!change.user_digest.empty()) {
    kPurgeDue.put(store_, kNoCluster, {});
  }
  has_changes_due_ = has_uncommitted_changes_ = true;
}

void FleetFold::carry_out_changes() {
  has_uncommitted_changes_ = true;
  // What is added again is no news to the predictors.
  const absl::Cleanup restore = [this, observer = std::exchange(observer_, {})] {
    observer_ = observer;
  };
  std::vector<Event> due;
  kChangesDue.scan_keys(
      store_.view(), kChangesDue.under(kNoCluster), [&](std::int64_t action, Name id) {
        due.push_back(kHistoryChanges.get(store_.view(), kNoCluster, action, id).value());
      });
  for (const Event& event : due) {
    const auto& change = std::get<HistoryChange>(event.body);
    bool resets_models = resumes_changes_;
    for (const std::string& name : clusters_in(store_.view())) {
      resets_models |= carry_out(event, name);
    }
    if (!change.user_digest.empty()) {
      mask_own_records(store_, withdrawals_.users());
    }
    unassigned_.forget_what_was_seen();
    assign_clusters();
    if (resets_models) {
      kModelResets.put(store_, kNoCluster, key_part(change.action), id_of(event), {});
    }
    kChangesDue.erase(store_, kNoCluster, key_part(change.action), id_of(event));
    ++changes_carried_out_;
  }
  for (const auto& [name, month] : std::exchange(unmasked_closings_, {})) {
    Edit edit = masked_closings({store_.view(), name, namer(name)}, month, withdrawals_.users());
    if (edit.changes_anything()) {
      apply(name, edit, /*may_move=*/false);
      fold_clusters();
    }
  }
  unmasked_closings_.clear();  // Those that were just added again.
  has_changes_due_ = resumes_changes_ = false;
}

bool FleetFold::carry_out(const Event& event, const std::string& name) {
  const auto& change = std::get<HistoryChange>(event.body);
  const bool is_undo = change.action == HistoryAction::kUndo;
  if (is_undo ? !kContributions.contains(store_.view(), name, change.id)
              : change.user_digest.empty() && event.cluster != name) {
    return false;
  }
  fold_clusters();
  if (is_undo && is_all_of_cluster(store_.view(), name, change.id)) {
    const auto reports = kContributions.get_or_default(store_.view(), name, change.id).reports;
    remove_cluster(name);
    return reports[FactKind::kJob] > 0 || reports[FactKind::kInference] > 0;
  }
  const bool is_erasure_of_facts = !is_undo && change.user_digest.empty();
  const ClusterCounters counted = cluster(name).counters();
  const Facts facts(store_.view(), name, namer(name));
  ClusterInfo erased;
  bool changes_training = false;
  const auto make = [&](Edit& edit) {
    if (!edit.changes_anything()) {
      return;
    }
    const FactKind kind = edit.kind;
    changes_training |= kind == FactKind::kJob || kind == FactKind::kInference;
    erased.include(edit.erased);
    apply(name, edit, /*may_move=*/is_undo);
    if (const std::optional subject = job_or_node_of(edit);
        subject && is_erasure_of_facts && change.is_cluster_wide()) {
      note_erased(name, *subject, {edit.erased.first_time, edit.erased.last_time()});
    }
    if (is_fold_due()) {
      commit_move_if_large();
    }
  };
  for_each_edit(facts, event, withdrawals_.users(), make, [this] { fold_clusters(); });
  fold_clusters();
  cluster(name).restore_counters(counted);
  erase_from_kept_totals(store_, name, cluster(name).info(), change, withdrawals_.users());
  if (is_erasure_of_facts && change.is_cluster_wide()) {
    cluster(name).erase_kept_starts(change.range());
  }

  if (is_undo) {
    if (name != kDefaultCluster && !is_named_without(store_.view(), name, change.id)) {
      return_to_default(name);
    }
    erase_rows(store_, kReportsOfImports.under(name, Name{change.id}));
    kContributions.erase(store_, name, change.id);
  }
  // Measuring reads all of the cluster's facts, so it is done only where a bound may have moved.
  narrow_cluster(name, is_erasure_of_facts && (resumes_changes_ || change.is_cluster_wide() ||
                                               reaches_a_bound(erased, cluster(name).info())));
  return changes_training;
}

void FleetFold::apply(const std::string& name, Edit& edit, bool may_move) {
  const JobKey job{name, edit.subject};
  const bool keeps_seal = edit.seal == Edit::Seal::kKept || edit.seal == Edit::Seal::kInTheWay;
  waiting_work_ += kWorkPerEdit;
  provenance(name).forget(edit.kind, edit.subject, edit.hours);
  cluster(name).erase_facts(edit.kind, edit.subject, edit.hours);
  if (edit.kind == FactKind::kBoard) {
    // Other hours keep their energy, which the readings that retention has left would not give.
    for (const Time hour : edit.erased_hours) {
      erase_board_energy(store_, name, edit.subject, hour);
    }
  }
  if (keeps_seal) {
    for (const auto& [key, value] : edit.sealed_rows) {
      store_.put(key, value);
    }
    cluster(name).book_sealed(edit.subject);
  } else if (edit.kind == FactKind::kJob) {
    if (edit.seal == Edit::Seal::kDropped) {
      erase_seal(store_, job);
    }
    namer(name).forget_job(edit.subject);
  }

  const bool is_of_job = edit.kind == FactKind::kJob;
  const Subject subject{is_of_job ? Subject::Kind::kJob : Subject::Kind::kNode, edit.subject};
  if (name == kDefaultCluster && edit.kept.empty() && (is_of_job || edit.kind == FactKind::kNode)) {
    kDisputes.erase(store_, name, subject.label());
  }
  for (Event& event : edit.kept) {
    if (edit.kind == FactKind::kParent) {
      restore_parent(event);
      continue;
    }
    // The undone import may be all that tied the event to this cluster.
    if (may_move && !keeps_seal && std::exchange(event.was_assigned, false)) {
      event.cluster = kDefaultCluster;
      if (const auto* const of_node = std::get_if<NodeEvent>(&event.body)) {
        unassigned_.reconsider({subject.kind, of_node->node});
      } else if (const std::optional moved = job_or_node_of(edit)) {
        unassigned_.reconsider(*moved);
      }
    }
    add_to_its_cluster(std::move(event), /*names_cluster=*/false);
  }
}

void FleetFold::note_erased(const std::string& name, const Subject& subject, TimeRange span) {
  if (name != kDefaultCluster && withdrawals_.note_erased(name, subject.label(), span) &&
      clusters_.contains(kDefaultCluster)) {
    maybe_erased_.insert(subject);
  }
}

/// For an event that arrives after all of its cluster's time was erased.
void FleetFold::note_erased(const Event& event) {
  ClusterInfo extent;
  extent.include(event);
  const TimeRange span{extent.first_time, time_of(event)};
  if (const auto* const message = std::get_if<JobMessage>(&event.body)) {
    note_erased(event.cluster, {Subject::Kind::kJob, message->job}, span);
  }
  for (const Name node : node_names_of(event)) {
    note_erased(event.cluster, {Subject::Kind::kNode, std::string{short_node_name(node)}}, span);
  }
}

/// An event may be stored before another shows that it is an erased user's, or an erased cluster's.
void FleetFold::revise_late_arrivals() {
  const Withdrawals::JobsToMask jobs = withdrawals_.take_jobs_to_mask();
  if (jobs.empty() && maybe_erased_.empty()) {
    return;
  }
  const absl::Cleanup restore = [this, observer = std::exchange(observer_, {})] {
    observer_ = observer;
  };
  std::map<std::string, ClusterCounters> counted;
  const auto make = [&](const std::string& name, Edit& edit) {
    if (edit.changes_anything()) {
      counted.try_emplace(name, cluster(name).counters());
      apply(name, edit, /*may_move=*/false);
    }
  };
  for (const auto& [key, is_theirs] : jobs) {
    const auto& [name, job] = key;
    if (clusters_.contains(name) &&
        (is_theirs || JobOwners(store_.view(), {name, job}).has_any_of(withdrawals_.users()))) {
      Edit edit = masked_job({store_.view(), name, namer(name)}, job, withdrawals_.users());
      make(name, edit);
    }
  }
  fold_clusters();

  const std::string fallback{kDefaultCluster};
  const auto is_erased = [&](const Event& event) {
    return withdrawals_.verdict_on(event) != Withdrawals::Verdict::kKept;
  };
  bool has_erased = false;
  for (const Subject& subject : std::exchange(maybe_erased_, {})) {
    for_each_edit_of({store_.view(), fallback, namer(fallback)}, subject, is_erased,
                     [&](Edit& edit) {
                       has_erased |= edit.changes_anything();
                       make(fallback, edit);
                     });
  }
  fold_clusters();
  for (const auto& [name, counters] : counted) {
    cluster(name).restore_counters(counters);
  }
  if (has_erased) {
    narrow_cluster(fallback, /*measures=*/true);
  }
}

/// For a cluster that no event names any more: what had joined it waits for a cluster again.
void FleetFold::return_to_default(const std::string& name) {
  const Facts facts(store_.view(), name, namer(name));
  for (const FactKind kind :
       {FactKind::kJob, FactKind::kNode, FactKind::kLists, FactKind::kSampledHour}) {
    for (auto subject = facts.subject_after(kind, ""); subject;
         subject = facts.subject_after(kind, *subject)) {
      if (kind == FactKind::kJob && kJobSeals.contains(store_.view(), name, *subject)) {
        continue;
      }
      Edit edit{.kind = kind, .subject = *subject, .kept = facts.reported(kind, *subject)};
      for (Event& event : edit.kept) {
        event.was_assigned = true;
      }
      apply(name, edit, /*may_move=*/true);
      if (is_fold_due()) {
        commit_move_if_large();
      }
    }
    fold_clusters();
  }
}

/// A parent's report has no reading, so it cannot be added as an event.
void FleetFold::restore_parent(const Event& report) {
  const auto& message = std::get<PowerMessage>(report.body);
  provenance(report.cluster).record_in({FactKind::kParent, message.board}, report);
  const StatedParent stated{message.reading.time, message.parent};
  if (kBoardParents.get(store_.view(), report.cluster, message.board) < stated) {
    kBoardParents.put(store_, report.cluster, message.board, stated);
  }
}

/// Sets the cluster's extent to that of its senders, which `measures` first finds anew from its
/// facts. Removes the cluster if it has none.
void FleetFold::narrow_cluster(const std::string& name, bool measures) {
  const Facts facts(store_.view(), name, namer(name));
  std::map<std::string, Contribution> senders;
  kContributions.scan(
      store_.view(), kContributions.under(name),
      [&](Name sender, const Contribution& brought) { senders.emplace(sender, brought); });
  senders.try_emplace(std::string{kLive}, Contribution{cluster(name).info()});
  std::map found = measures ? measure_extents(facts) : std::map<std::string, ClusterInfo>{};
  ClusterInfo whole;
  for (auto& [sender, brought] : senders) {
    if (measures) {
      brought.extent = narrowed(brought.extent, found[sender], facts);
      kContributions.put(store_, name, sender, brought);
    }
    whole.include(brought.extent);
  }
  if (senders.size() == 1) {
    kContributions.erase(store_, name, kLive);
  }
  provenances_.erase(name);
  if (cluster(name).narrow_to(whole)) {
    fold_clusters();
  } else {
    remove_cluster(name);
  }
}

}  // namespace fleetpulse::state
