#include "models/notices/notice_log.h"

#include <algorithm>
#include <ranges>
#include <tuple>
#include <utility>

namespace fleetpulse::notices {
namespace {

using namespace std::chrono_literals;

/// How far behind a cluster's feed a failure, or the last sign of a condition, may be and be news.
constexpr Duration kLatestFailure = 30 * kMinute;
constexpr Duration kLatestCondition = 2 * kHour;
constexpr Duration kFailureWindow = 6 * kHour;
constexpr Duration kLongestOutage = 7 * kDay;

constexpr Duration kQuietToSettle = 5s;
constexpr Duration kLongestSettling = 30s;

constexpr std::size_t kMaxProlongedSigns = 2048;
constexpr std::size_t kMaxRoutings = 4;

/// Keeps a figure that hovers at its threshold from flapping. An interruption outlasts
/// Alertmanager's default `group_wait`, within which a resolved alert is never sent on.
Duration least_time_open(Kind kind) {
  switch (kind) {
    case Kind::kJobInterrupted:
      return 40s;
    case Kind::kJobSlow:
      return 15 * kMinute;
    case Kind::kNodeLemon:
    case Kind::kBudgetRunningOut:
      return kHour;
    default:
      return Duration::zero();
  }
}

bool must_stay_open(const Entry& entry, Time now) {
  return entry.notice.is_open() && now >= entry.opened_at &&
         now - entry.opened_at < least_time_open(entry.notice.kind);
}

/// Whether some of a failure lies before the window. One node's outage is always seen whole.
bool is_cut_off(const Notice& failure, const Coverage& covered) {
  return failure.time < covered.window_start() &&
         (failure.kind != Kind::kNodeDown || failure.is_shared_failure);
}

/// The failed tasks of one large array must leave room for every other notice.
bool has_room(const Notice& notice, std::size_t open) {
  const bool is_routine =
      notice.kind == Kind::kJobInterrupted && notice.severity != NoticeSeverity::kCritical;
  return open < (is_routine ? NoticeLog::kMaxOpenWithRoutine : NoticeLog::kMaxOpen);
}

/// Returns whether the entry has a new routing.
bool reroute(Entry& entry) {
  const Notice& notice = entry.notice;
  // A shared failure goes to whoever is on call, and stays one alert while its jobs come in.
  const Routing wanted =
      notice.is_shared_failure
          ? Routing{entry.routings.empty() ? notice.kind : entry.routings.back().kind,
                    notice.severity}
          : Routing{notice.kind, notice.severity, notice.job, notice.user, notice.team};
  if (!entry.routings.empty() && entry.routings.back() == wanted) {
    return false;
  }
  std::erase(entry.routings, wanted);
  if (entry.routings.size() == kMaxRoutings) {
    entry.routings.erase(entry.routings.begin());
  }
  entry.routings.push_back(wanted);
  return true;
}

/// The entry as `sighting` has it now. `before` is null for a new one.
Entry updated(const Entry* before, const Sighting& sighting, const Round& round) {
  Entry entry = before != nullptr ? *before : Entry{.check = round.check};
  entry.notice = sighting.notice;
  entry.signs = sighting.signs;
  if (before != nullptr) {
    entry.notice.id = before->notice.id;
    if (before->notice.is_open() && round.check != Check::kFailures) {
      entry.notice.time = before->notice.time;
    }
    if (must_stay_open(*before, round.now)) {
      entry.notice.state = NoticeState::kOpen;
    }
  }
  if (!entry.notice.is_open()) {
    entry.notice.resolved_at =
        before != nullptr ? before->notice.resolved_at.value_or(round.now) : round.now;
  }
  return entry;
}

}  // namespace

Time Coverage::window_start() const {
  return watched_until - kFailureWindow;
}

bool Coverage::is_news(const Sighting& sighting, Check check) const {
  const bool is_still_down = sighting.notice.kind == Kind::kNodeDown && sighting.notice.is_open();
  const Duration lateness =
      check == Check::kFailures && !is_still_down ? kLatestFailure : kLatestCondition;
  return sighting.evidence > history_until && sighting.evidence >= watched_until - lateness;
}

NoticeLog::NoticeLog(const Entries& entries, std::map<std::string, Coverage> coverage)
    : coverage_(std::move(coverage)) {
  for (const auto& entry : entries) {
    last_sequence_ = std::max(last_sequence_, entry->sequence);
    if (coverage_.contains(entry->notice.cluster)) {
      put(*entry);
    }
  }
  evict();
  changes_ = {};
}

const Coverage& NoticeLog::watch(const std::string& cluster, Time now, Time history_until) {
  Coverage& known = coverage_.try_emplace(cluster, Coverage{history_until, now}).first->second;
  // The upper bound undoes the effect of a clock that was ahead.
  known.watched_until = std::clamp(known.watched_until, now - kLongestOutage, now);
  known.history_until = std::min(known.history_until, now);
  return known;
}

void NoticeLog::forget(const std::string& cluster) {
  for (const auto& entry : after(0)) {
    if (entry->notice.cluster == cluster) {
      erase(*entry);
    }
  }
  coverage_.erase(cluster);
}

void NoticeLog::apply(Round round) {
  Pass pass{.round = round, .watched_until = round.heard_until};
  for (Sighting& sighting : round.sightings) {
    take(std::move(sighting), pass);
  }
  resolve_unseen(pass);
  if (round.check == Check::kFailures) {
    settling_ = std::move(pass.settling);
    for (const auto& [cluster, time] : pass.watched_until) {
      Time& watched_until = coverage_.at(cluster).watched_until;
      watched_until = std::max(watched_until, time);
    }
  }
  evict();
}

/// The entry that should go on comes first: the one with the sighting's id, else the oldest.
Entries NoticeLog::matching(const Sighting& sighting) const {
  std::set<std::string> ids;
  if (by_id_.contains(sighting.notice.id)) {
    ids.insert(sighting.notice.id);
  }
  for (const Fingerprint sign : sighting.signs) {
    if (const auto found = id_by_sign_.find(sign); found != id_by_sign_.end()) {
      ids.insert(found->second);
    }
  }
  Entries entries;
  for (const std::string& id : ids) {
    entries.push_back(by_id_.at(id));
  }
  std::ranges::stable_sort(entries, {}, [&](const auto& entry) {
    const Notice& notice = entry->notice;
    return std::tuple{!notice.merged_into.empty(), notice.id != sighting.notice.id, notice.time};
  });
  // A notice that was merged comes back only if nothing else claims its trouble.
  while (entries.size() > 1 && !entries.back()->notice.merged_into.empty()) {
    entries.pop_back();
  }
  return entries;
}

void NoticeLog::take(Sighting sighting, Pass& pass) {
  const Round& round = pass.round;
  const Coverage& covered = coverage_.at(sighting.notice.cluster);
  const bool is_failure = round.check == Check::kFailures;
  Entries known = matching(sighting);
  if (is_failure && !known.empty() && is_cut_off(known.front()->notice, covered)) {
    prolong(*known.front(), sighting, pass);
    return;
  }
  // When late blame splits an incident, the part that comes second is a new notice.
  std::erase_if(known, [&](const auto& entry) { return pass.seen.contains(entry->notice.id); });
  if (known.empty() && pass.seen.contains(sighting.notice.id)) {
    sighting.notice.id = to_id(fingerprint_of({"split", sighting.notice.id}));
  }
  const Entry* const before = known.empty() ? nullptr : known.front().get();
  const bool is_raising = before == nullptr || (!is_failure && !before->notice.is_open());
  const std::size_t open = sighting.notice.is_open() ? open_.size() : 0;
  if (is_raising && (!covered.is_news(sighting, round.check) || !has_room(sighting.notice, open))) {
    return;
  }

  Entry entry = updated(before, sighting, round);
  pass.seen.insert(entry.notice.id);
  for (const auto& each : known) {
    pass.seen.insert(each->notice.id);
  }
  if (known.size() == 1 && revision_of(entry.notice) == revision_of(before->notice)) {
    const bool has_new_signs = entry.signs != before->signs;
    if (auto stored = put(std::move(entry)); has_new_signs) {
      changes_.written.push_back(std::move(stored));
    }
  } else if (!is_failure || has_settled(sighting, pass)) {
    for (const auto& absorbed : known | std::views::drop(1)) {
      resolve(*absorbed, round, entry.notice.id);
    }
    publish(std::move(entry), round);
  }
}

/// A failure that began before the window is seen only in part, so its notice is left as it was.
/// It stays open while any part does.
void NoticeLog::prolong(const Entry& entry, const Sighting& sighting, Pass& pass) {
  if (sighting.notice.is_open()) {
    pass.seen.insert(entry.notice.id);
  }
  std::vector<Fingerprint> added = sighting.signs;
  std::erase_if(added, [&](Fingerprint sign) { return id_by_sign_.contains(sign); });
  if (added.empty()) {
    return;
  }
  Entry longer = entry;
  if (longer.signs.size() > kMaxProlongedSigns) {
    longer.signs = sighting.signs;
  } else {
    longer.signs.insert(longer.signs.end(), added.begin(), added.end());
  }
  changes_.written.push_back(put(std::move(longer)));
}

bool NoticeLog::has_settled(const Sighting& sighting, Pass& pass) const {
  const Time wall = pass.round.wall;
  const Fingerprint revision = revision_of(sighting.notice);
  const auto found = settling_.find(sighting.notice.id);
  Settling state = found == settling_.end() ? Settling{revision, wall, wall} : found->second;
  if (std::exchange(state.revision, revision) != revision) {
    state.last_changed = wall;
  }
  if (std::chrono::abs(wall - state.last_changed) >= kQuietToSettle ||
      wall - state.first_seen >= kLongestSettling) {
    return true;
  }
  pass.settling[sighting.notice.id] = state;
  // The failure must still count as news when it has settled, or after a crash before then.
  Time& watched_until = pass.watched_until.at(sighting.notice.cluster);
  watched_until = std::min(watched_until, sighting.evidence);
  return false;
}

void NoticeLog::resolve_unseen(const Pass& pass) {
  Entries gone;
  for (const std::string& id : open_) {
    const auto& entry = by_id_.at(id);
    const auto cut = pass.round.complete_from.find(entry->notice.cluster);
    if (cut != pass.round.complete_from.end() && entry->notice.time < cut->second) {
      continue;
    }
    if (entry->check == pass.round.check && !pass.seen.contains(id) &&
        pass.round.heard_until.contains(entry->notice.cluster) &&
        !must_stay_open(*entry, pass.round.now)) {
      gone.push_back(entry);
    }
  }
  for (const auto& entry : gone) {
    resolve(*entry, pass.round);
  }
}

void NoticeLog::resolve(Entry entry, const Round& round, const std::string& merged_into) {
  if (!entry.notice.merged_into.empty()) {
    return;
  }
  entry.notice.state = NoticeState::kResolved;
  entry.notice.resolved_at = entry.notice.resolved_at.value_or(round.now);
  entry.notice.merged_into = merged_into;
  // A condition that returns is new trouble, whereas a failure's events stay in the store.
  if (entry.check != Check::kFailures || !merged_into.empty()) {
    entry.signs.clear();
  }
  publish(std::move(entry), round);
}

void NoticeLog::publish(Entry entry, const Round& round) {
  constexpr Sequence kPerMillisecond = 1000;
  entry.sequence = last_sequence_ =
      std::max(last_sequence_ + 1, round.wall.time_since_epoch().count() * kPerMillisecond);
  const bool is_new = !by_id_.contains(entry.notice.id);
  const bool is_opening = entry.notice.is_open() && !open_.contains(entry.notice.id);
  const bool is_rerouted = (is_new || entry.notice.is_open()) && reroute(entry);
  if (is_new || is_opening || is_rerouted) {
    entry.opened_sequence = entry.sequence;
    entry.opened_at = round.now;
  }
  changes_.written.push_back(put(std::move(entry)));
}

std::shared_ptr<const Entry> NoticeLog::put(Entry entry) {
  auto stored = std::make_shared<const Entry>(std::move(entry));
  const std::string& id = stored->notice.id;
  if (const auto old = by_id_.find(id); old != by_id_.end()) {
    erase(*old->second);
  }
  by_id_[id] = by_sequence_[stored->sequence] = stored;
  for (const Fingerprint sign : stored->signs) {
    id_by_sign_[sign] = id;
  }
  if (stored->notice.is_open()) {
    open_.insert(id);
  }
  return stored;
}

void NoticeLog::erase(const Entry& entry) {
  const std::string id = entry.notice.id;
  for (const Fingerprint sign : entry.signs) {
    if (const auto found = id_by_sign_.find(sign);
        found != id_by_sign_.end() && found->second == id) {
      id_by_sign_.erase(found);
    }
  }
  open_.erase(id);
  by_sequence_.erase(entry.sequence);
  by_id_.erase(id);
}

void NoticeLog::evict() {
  for (auto next = by_sequence_.begin(); size() > kMaxEntries && next != by_sequence_.end();) {
    const std::shared_ptr<const Entry> entry = (next++)->second;
    if (entry->notice.is_open()) {
      continue;
    }
    if (entry->check == Check::kFailures) {  // Or the same failure would be news again.
      Time& history_until = coverage_.at(entry->notice.cluster).history_until;
      history_until = std::max(history_until, entry->notice.time);
    }
    erase(*entry);
    changes_.evicted.push_back(entry);
  }
}

NoticeLog::Changes NoticeLog::take_changes() {
  return std::exchange(changes_, {});
}

Entries NoticeLog::after(Sequence sequence) const {
  Entries entries;
  for (auto next = by_sequence_.upper_bound(sequence); next != by_sequence_.end(); ++next) {
    entries.push_back(next->second);
  }
  return entries;
}

}  // namespace fleetpulse::notices
