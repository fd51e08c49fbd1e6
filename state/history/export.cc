#include "state/history/export.h"

#include <algorithm>
#include <iterator>
#include <set>

#include "models/activity/samples.h"
#include "state/history/facts.h"
#include "state/history/sealed_jobs.h"
#include "state/tables/schema.h"

namespace fleetpulse::state {
namespace {

bool has_lists(const Facts& facts) {
  return has_rows(facts.view(), kCompleteLists.under(facts.cluster())) ||
         has_rows(facts.view(), kJobListings.under(facts.cluster()));
}

/// Whether the feed's minutes may tell of events that the store no longer has.
bool has_dropped_events(const Facts& facts) {
  return has_lists(facts) || kDetailFrom.contains(facts.view(), facts.cluster()) ||
         has_rows(facts.view(), kInferenceSamples.under(facts.cluster())) ||
         has_rows(facts.view(), kHistoryChanges.under(kNoCluster, key_part(HistoryAction::kErase)));
}

std::vector<Event> exported_job(const Facts& facts, Name job, ExportProgress& progress) {
  if (kSealedWithReports.contains(facts.view(), facts.cluster(), job)) {
    return facts.reported(FactKind::kJob, job);
  }
  std::vector<Event> events = facts.stored(FactKind::kJob, job);
  std::vector<Event> sealed = sealed_as_events(facts.view(), {facts.cluster(), job});
  progress.sealed_jobs += sealed.empty() ? 0 : 1;
  std::ranges::move(sealed, std::back_inserter(events));
  return events;
}

/// A parent is no event of its own, so it goes on the board's last reading.
std::vector<Event> exported_board(const Facts& facts, Name board) {
  std::vector<Event> events = facts.stored(FactKind::kBoard, board);
  if (const std::optional stated = kBoardParents.get(facts.view(), facts.cluster(), board);
      stated && !events.empty()) {
    std::get<PowerMessage>(events.back().body).parent = stated->second;
  }
  return events;
}

/// The cluster's history may begin or end with a poll that is gone, or a reading that was thinned.
/// An empty excerpt marks such a time.
std::vector<Event> exported_lists(const Facts& facts, const ClusterInfo& info) {
  std::vector<Event> events = facts.stored(FactKind::kLists, kWholeCluster);
  if (const std::optional last = info.last_event[Feed::kJobs]; last && has_lists(facts)) {
    for (const Time time : {std::min(info.first_time, *last), *last}) {
      events.push_back({std::string{facts.cluster()}, JobList{.time = time, .excerpt_of = 0}});
    }
  }
  return events;
}

/// Stored samples have whole seconds, and thinned ones have the last of their slots. The cluster's
/// history may begin or end between those, so the nearest samples are moved to its bounds.
std::vector<Event> exported_samples(const Facts& facts, Name subject, const ClusterInfo& info) {
  constexpr std::chrono::seconds kSecond{1};
  std::vector<Event> events = facts.stored(FactKind::kSampledHour, subject);
  const Time last = info.last_event[Feed::kGpuSamples].value_or(kDistantFuture);
  const auto slot_of = [&](Time time) { return floor_to(time, activity::kSlotSeconds * kSecond); };
  const Time first = events.empty() ? kDistantPast : time_of(events.front());
  const bool may_have_begun_it = slot_of(first) == slot_of(info.first_time) &&
                                 first < kDetailFrom.get(facts.view(), facts.cluster());
  for (Event& event : events) {
    Time& time = std::get<GpuSample>(event.body).time;
    if (may_have_begun_it && time == first) {
      time = info.first_time;
    } else {
      time = time == floor_to(last, kSecond) ? last : std::max(time, info.first_time);
    }
  }
  return events;
}

std::vector<Event> exported(const Facts& facts, const ClusterInfo& info, const ExportCursor& at,
                            ExportProgress& progress) {
  switch (at.kind) {
    case FactKind::kJob:
      return exported_job(facts, at.subject, progress);
    case FactKind::kBoard:
      return exported_board(facts, at.subject);
    case FactKind::kLists:
      return exported_lists(facts, info);
    case FactKind::kSampledHour:
      return exported_samples(facts, at.subject, info);
    case FactKind::kParent:
      return {};
    case FactKind::kFeed:
      return has_dropped_events(facts) ? facts.stored(at.kind, at.subject) : std::vector<Event>{};
    default:
      return facts.stored(at.kind, at.subject);
  }
}

/// Moves `at` to its cluster's next subject. Returns false if there is none.
bool advance(const Facts& facts, ExportCursor& at) {
  for (;; at = {at.cluster, static_cast<FactKind>(key_part(at.kind) + 1)}) {
    if (std::optional subject = facts.subject_after(at.kind, at.subject)) {
      at.subject = *std::move(subject);
      return true;
    }
    if (at.kind == all_values<FactKind>().back()) {
      return false;
    }
  }
}

}  // namespace

ExportProgress export_facts(const Snapshot& snapshot, const std::optional<std::string>& cluster,
                            const ExportCursor& after, std::int64_t most_events,
                            const std::function<void(const Event&)>& visit) {
  std::map<std::string, ClusterInfo> clusters;
  for (const std::string& name : clusters_in(snapshot.store)) {
    clusters[name] = {};  // It may have nothing but closed statements.
  }
  for (const auto& [name, each] : snapshot.clusters) {
    clusters[name] = each.info;
  }
  ExportProgress progress;
  for (const auto& [name, info] : clusters) {
    if (name < after.cluster || cluster.value_or(name) != name) {
      continue;
    }
    const NodeNames names(snapshot.store, name);
    const Facts facts(snapshot.store, name, names);
    for (ExportCursor at = name == after.cluster ? after : ExportCursor{name};
         advance(facts, at);) {
      for (Event& event : exported(facts, info, at, progress)) {
        // Beside other clusters, an event that names none might join one of them.
        event.says_default = name == kDefaultCluster && clusters.size() > 1;
        event.import_id.clear();
        visit(event);
        --most_events;
      }
      if (most_events <= 0) {
        progress.next = std::move(at);
        return progress;
      }
    }
  }
  return progress;
}

}  // namespace fleetpulse::state
