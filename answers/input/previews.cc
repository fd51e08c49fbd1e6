// What an undo or an erasure would change.

#include <algorithm>
#include <set>

#include "answers/expiry.h"
#include "answers/input/imports.h"
#include "answers/parameters.h"
#include "models/goodput/allocation.h"
#include "state/history/edits.h"
#include "state/history/sampled_hours.h"
#include "state/history/withdrawals.h"
#include "state/tables/accounts.h"
#include "state/tables/schema.h"

namespace fleetpulse::answers {
namespace {

constexpr http::RequiredText kUndoneImport{"import", "ID", "The import to undo"};
constexpr http::Text kErasedCluster{"cluster", "NAME", "Erase this cluster's facts"};
constexpr http::Text kErasedJob{"job", "ID", "Only this job's events"};
constexpr http::Text kErasedNode{"node", "NAME", "Only this node's events"};
constexpr http::Text kErasedBoard{"board", "NAME", "Only this board's readings"};
constexpr http::Text kErasedDigest{"user_digest", "HEX",
                                   "Erase the user whose name has this digest"};

constexpr std::size_t kMostNamesListed = 20;

/// A `job.ended` that must go with an erasure, just before its range.
struct NeededEnd {
  std::string job;
  std::int64_t revision = 0;
};

struct Preview {
  HistoryChange change;
  std::vector<std::string> clusters;
  std::int64_t events = 0;
  EnumMap<state::FactKind, std::int64_t> subjects;
  std::set<std::pair<std::string, std::string>> nodes;  ///< With their clusters.
  std::vector<NeededEnd> ends;
  std::set<std::string> still_named;
  double gpu_hours = 0;
  std::int64_t sealed_jobs = 0;
  bool is_recorded = false;
  bool is_done = false;
};

double gpu_hours_of(const state::Snapshot& snapshot, state::JobKey job) {
  goodput::GpuTime held = 0;
  for (const auto& account : state::load_accounts(snapshot.store, job)) {
    const goodput::Attempt& attempt = account->attempt;
    held += attempt.end ? goodput::allocated_to(attempt) : 0;
  }
  return goodput::to_gpu_hours(held);
}

/// Whether the edit takes the end of an attempt that began before `range`, and leaves no other.
bool would_run_on(const state::View& store, state::Name cluster, const state::Edit& edit,
                  TimeRange range) {
  using enum JobEventType;
  const auto ends_within = [&](const auto& account) {
    return account->attempt.start < range.from && range.contains(account->attempt.end_time());
  };
  const goodput::Accounts accounts = state::load_accounts(store, {cluster, edit.subject});
  const auto cut = std::ranges::find_if(accounts, ends_within);
  if (cut == accounts.end() || edit.seal == state::Edit::Seal::kInTheWay) {
    return false;
  }
  bool has_begun = edit.seal == state::Edit::Seal::kKept;
  for (const Event& kept : edit.kept) {
    const auto* const message = std::get_if<JobMessage>(&kept.body);
    if (message == nullptr || message->event.time < (*cut)->attempt.start) {
      continue;
    }
    const JobEventType type = message->event.type;
    if (message->event.time < range.from) {
      has_begun |= type == kStarted || type == kPodStarted || type == kResumed || type == kProgress;
    } else if (type == kStarted || type == kPodStarted || type == kEnded) {
      return has_begun && (type != kEnded || message->event.started);
    }
  }
  return has_begun;
}

/// Its revision is above that of any earlier erasure which would take it.
NeededEnd end_before(const state::View& store, const Event& erasure, const std::string& job) {
  const Time time = std::get<HistoryChange>(erasure.body).range().from - Duration{1};
  const Event end{.body = JobMessage{job, {.time = time}}};
  NeededEnd needed{job};
  state::kHistoryChanges.scan(
      store,
      state::kHistoryChanges.under(state::kNoCluster, state::key_part(HistoryAction::kErase)),
      [&](std::int64_t, state::Name, const Event& earlier) {
        const auto& what = std::get<HistoryChange>(earlier.body);
        if (earlier.cluster == erasure.cluster && what.user_digest.empty() &&
            state::erases(what, end)) {
          needed.revision = std::max(needed.revision, what.revision + 1);
        }
      });
  return needed;
}

std::int64_t rejections_naming(const state::View& store, const ErasedUsers& users) {
  std::int64_t count = 0;
  state::kRejected.scan(store, state::kRejected.under(state::kNoCluster),
                        [&](auto, state::RejectedInput&& input) {
                          count += users.mask_names(input.rejection.text) ? 1 : 0;
                        });
  return count;
}

std::int64_t kept_totals_changed(const state::Snapshot& snapshot, const std::string& cluster,
                                 const Event& event, const ErasedUsers& users) {
  const auto& change = std::get<HistoryChange>(event.body);
  if (!users.empty()) {
    return std::ssize(state::kept_totals_naming(snapshot.store, cluster, users));
  }
  if (change.action != HistoryAction::kErase || !change.is_cluster_wide() ||
      event.cluster != cluster) {
    return 0;
  }
  return std::ssize(state::kept_totals_within(
      snapshot.store, cluster, snapshot.clusters.at(cluster).info.first_time, change.range()));
}

Preview preview(const state::Snapshot& snapshot, const Event& event) {
  using state::FactKind;
  Preview found{std::get<HistoryChange>(event.body)};
  found.change.revision = 0;
  ErasedUsers users;
  if (!found.change.user_digest.empty()) {
    users.add(found.change.user_digest);
    found.events += rejections_naming(snapshot.store, users);
  }
  for (const std::string& cluster : clusters_of(snapshot, {})) {
    const state::NodeNames names(snapshot.store, cluster);
    const std::int64_t before = found.events;
    state::for_each_edit({snapshot.store, cluster, names}, event, users, [&](state::Edit& edit) {
      found.sealed_jobs += edit.seal == state::Edit::Seal::kInTheWay ? 1 : 0;
      found.still_named.merge(edit.still_named);
      if (!edit.changes_anything() || edit.kind == FactKind::kFeed ||
          edit.kind == FactKind::kParent) {
        return;
      }
      found.events += edit.events_changed + std::ssize(edit.sealed_rows);
      found.change.revision = std::max(found.change.revision, edit.highest_revision);
      ++found.subjects[edit.kind];
      if (edit.kind == FactKind::kJob) {
        found.gpu_hours += gpu_hours_of(snapshot, {cluster, edit.subject});
        if (found.change.from &&
            would_run_on(snapshot.store, cluster, edit, found.change.range())) {
          found.ends.push_back(end_before(snapshot.store, event, edit.subject));
        }
      } else if (edit.kind == FactKind::kNode) {
        found.nodes.emplace(cluster, edit.subject);
      } else if (edit.kind == FactKind::kSampledHour) {
        found.nodes.emplace(cluster, state::SampledHour::named(edit.subject).node);
      }
    });
    found.events += kept_totals_changed(snapshot, cluster, event, users);
    if (found.events > before) {
      found.clusters.push_back(cluster);
    }
  }
  found.is_done = found.events == 0 &&
                  !has_rows(snapshot.store, state::kChangesDue.under(state::kNoCluster)) &&
                  (users.empty() || !state::kPurgeDue.contains(snapshot.store, state::kNoCluster));
  return found;
}

bool is_recorded(const state::Snapshot& snapshot, const Event& change) {
  return state::kHistoryChanges.contains(
      snapshot.store, state::kNoCluster,
      state::key_part(std::get<HistoryChange>(change.body).action), state::id_of(change));
}

/// Kept totals no longer say which import they came from.
void require_whole_import(const state::Snapshot& snapshot, const std::string& id) {
  for (const std::string& cluster : clusters_of(snapshot, {})) {
    const Time before = expired_before(snapshot, cluster);
    if (state::kContributions.get_or_default(snapshot.store, cluster, id).first < before) {
      throw http::Problem(http::kBadRequest,
                          note_on_expiry(snapshot, before,
                                         "this import reaches into it, so it cannot be undone, "
                                         "but `erase --cluster` takes whole days"),
                          "import");
    }
  }
}

Preview preview_undo(const Asking& asking) {
  const Event undo{.body = HistoryChange{
                       .action = HistoryAction::kUndo,
                       .id = known_import_id(asking.snapshot, kUndoneImport(asking.parameters))}};
  if (!is_recorded(asking.snapshot, undo)) {
    require_whole_import(asking.snapshot, std::get<HistoryChange>(undo.body).id);
  }
  Preview found = preview(asking.snapshot, undo);
  found.is_done = found.is_done && is_recorded(asking.snapshot, undo);
  return found;
}

Preview preview_user_erasure(const Asking& asking, const std::string& digest) {
  if (!is_user_digest(digest)) {
    throw http::Problem(http::kBadRequest, "a digest is 16 hexadecimal digits", "user_digest");
  }
  for (const auto& [name, value] : asking.parameters.values()) {
    if (name != kErasedDigest.name && !value.empty()) {
      throw http::Problem(http::kBadRequest, "a user is erased everywhere, and for all time", name);
    }
  }
  const Event erasure{.body =
                          HistoryChange{.action = HistoryAction::kErase, .user_digest = digest}};
  Preview found = preview(asking.snapshot, erasure);
  found.is_recorded = is_recorded(asking.snapshot, erasure);
  found.is_done = found.is_done && found.is_recorded;
  return found;
}

std::string erased_name(const http::Text& parameter, const Asking& asking) {
  std::string name = parameter(asking.parameters).value_or("");
  if (!state::is_name(name)) {
    throw http::Problem(http::kBadRequest, "no name has a NUL byte", std::string{parameter.name});
  }
  return name;
}

Preview preview_erasure(const Asking& asking) {
  if (const std::optional digest = kErasedDigest(asking.parameters)) {
    return preview_user_erasure(asking, *digest);
  }
  const std::optional cluster = known_cluster(asking);
  if (!cluster) {
    throw http::Problem(http::kBadRequest, "an erasure needs a cluster or a user", "cluster");
  }
  const state::Snapshot& snapshot = asking.snapshot;
  // What has yet to happen is never erased.
  const Time present = std::max(snapshot.now, snapshot.newest_event()) + Duration{1};
  const auto [from, to] = bounds(asking);
  const HistoryChange erasure{.action = HistoryAction::kErase,
                              .job = erased_name(kErasedJob, asking),
                              .node = erased_name(kErasedNode, asking),
                              .board = erased_name(kErasedBoard, asking),
                              .from = from > kEarliestTime ? from : std::nullopt,
                              .to = std::min(to.value_or(present), present),
                              .revision = kMaxStep};
  if (erasure.is_cluster_wide()) {
    require_whole_days(snapshot, cluster, erasure.range());
  }
  return erasure.range().empty() ? Preview{.change = erasure, .is_done = true}
                                 : preview(snapshot, {*cluster, erasure});
}

void describe_preview(json::Object& out, const Preview& found) {
  using enum state::FactKind;
  out.field("clusters", found.clusters, "Those that would change");
  out.field("events", found.events, "The stored events that would go, or lose a user's name");
  out.field("jobs", found.subjects[kJob]);
  out.field("nodes", static_cast<std::int64_t>(found.nodes.size()));
  out.field("boards", found.subjects[kBoard]);
  out.field("gpu_hours", found.gpu_hours, "What the ended attempts of those jobs hold now");
  out.field("sealed_jobs", found.sealed_jobs,
            "Jobs of which retention has sealed a part that would stay");
  out.field("is_done", found.is_done, "Whether nothing is left to do");
}

void describe_undo_preview(json::Object& out, const Preview& found) {
  out.field("import", found.change.id);
  describe_preview(out, found);
}

void describe_erase_preview(json::Object& out, const Preview& found) {
  out.field("from", found.change.from);
  out.field("to", found.change.to, "No later than now");
  out.field("revision", found.change.revision, "The highest among those events");
  out.field(
      "ends", found.ends,
      [](json::Object& row, const NeededEnd& end) {
        row.field("job", end.job);
        row.field("revision", end.revision);
      },
      "Jobs that would run on without their end. `erase` ends each a millisecond before `from`");
  std::vector<std::string> named{found.still_named.begin(), found.still_named.end()};
  named.resize(std::min(named.size(), kMostNamesListed));
  out.field("still_named", named, "The first of what would keep the user's name");
  out.field("still_named_total", static_cast<std::int64_t>(found.still_named.size()));
  out.field("was_user_erased", found.is_recorded);
  describe_preview(out, found);
}

}  // namespace

Question undo_preview_question() {
  return {.name = "preview_undo",
          .path = kUndoPreviewPath,
          .summary = "Say what undoing an import would change",
          .parameters = {kUndoneImport},
          .answer = {preview_undo, describe_undo_preview}};
}

Question erase_preview_question() {
  return {.name = "preview_erasure",
          .path = kErasePreviewPath,
          .summary = "Say what an erasure would change",
          .parameters = {kErasedCluster, kErasedJob, kErasedNode, kErasedBoard, kFrom, kTo,
                         kErasedDigest},
          .answer = {preview_erasure, describe_erase_preview}};
}

}  // namespace fleetpulse::answers
