// The part of FleetFold that drops what is older than `history_days`. state/tables/expiry.h says
// what stays. Each step leaves a store that may be committed, and a pass may start again at any
// time.

#include "state/tables/expiry.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <set>
#include <span>
#include <utility>

#include "base/time_zone.h"
#include "events/node_name.h"
#include "models/reliability/outages.h"
#include "state/fold/fleet_fold.h"
#include "state/history/edits.h"
#include "state/history/sampled_hours.h"
#include "state/tables/accounts.h"
#include "state/tables/board_energy.h"
#include "state/tables/names.h"
#include "state/tables/node_uses.h"
#include "state/tables/schema.h"

namespace fleetpulse::state {
namespace {

// Work is counted in seeks.
constexpr std::size_t kExpiryWorkPerTurn = 10'000;
constexpr std::size_t kWorkPerExpiredSubject = 20;
constexpr std::size_t kSampledHoursExpiredAtOnce = 24;

/// An ended job stays this much longer, so that what its other feeds say a little later is too old
/// to be accepted by the time it goes.
constexpr Duration kExpiryMargin = kDay;

TimeRange hours_before(Time horizon) {
  return {kTimedCells.from, floor_to(horizon, kHour)};
}

/// A job that has not ended stays for as long as its end could still be believed.
bool has_expired(const View& view, JobKey key, Time horizon, const Rules& rules) {
  const std::optional head = kJobHeads.get(view, key.cluster, key.job);
  if (head && head->last_event >= horizon - kExpiryMargin) {
    return false;
  }
  const auto listed = kJobListings.get_or_default(view, key.cluster, key.job);
  Time last_heard = std::max(listed.last_running, listed.last_waiting);
  bool is_open = false;
  if (head) {
    // The head lacks a running job's progress, and takes a presumed end for a real one.
    const JobTimeline timeline{view, key, rules};
    last_heard = std::max(last_heard, timeline.reader().read_until);
    is_open = head->is_queued || timeline.reader().is_running();
  }
  return last_heard < horizon - (is_open ? goodput::kLongestSilence : kExpiryMargin);
}

/// `job`, and the jobs whose lost work depends on it: those that ended earlier in one of its runs.
/// Empty unless all of them have expired.
std::set<std::string> jobs_expiring_with(const View& view, Name cluster, const std::string& job,
                                         Time horizon, const Rules& rules) {
  std::set<std::string> jobs{job};
  std::map<std::string, Time> read_until;  // By run.
  for (std::vector unread{job}; !unread.empty();) {
    const std::string next = std::move(unread.back());
    unread.pop_back();
    if (!has_expired(view, {cluster, next}, horizon, rules)) {
      return {};
    }
    const goodput::Accounts accounts = load_accounts(view, {cluster, next});
    for (const auto& account : accounts | std::views::reverse) {
      const std::string& run = account->attempt.descriptors.run;
      const Time end = account->attempt.end ? account->attempt.end_time() : account->attempt.start;
      if (Time& read = read_until.try_emplace(run, kDistantPast).first->second;
          !run.empty() && read < end) {
        read = end;
        kAttemptsByRun.scan(view, kAttemptsByRun.under(cluster, Name{run}),
                            [&](Name, Name other, AttemptIndex, const RunLink& row) {
                              if (row.link.end <= end && jobs.emplace(other).second) {
                                unread.emplace_back(other);
                              }
                            });
      }
    }
  }
  return jobs;
}

std::vector<reliability::Fault> faults_before(const View& view, Name cluster, Name node,
                                              Time horizon) {
  std::vector<reliability::Fault> faults;
  kFaults.scan(view,
               {kFaults.under(cluster, node).from, kFaults.under(cluster, node, horizon).from},
               [&](Name, Time, Name, Name, reliability::Fault&& fault) {
                 faults.push_back(std::move(fault));
               });
  return faults;
}

/// From each of the node's faults before `horizon` until it is over. A fault that a stored attempt
/// could be blamed on is never over. `spellings` are the names that may hold its repairs.
std::vector<TimeRange> lives_of_faults(const View& view, Name cluster, const std::string& node,
                                       const std::set<std::string>& spellings, Time horizon,
                                       const Rules& rules) {
  const std::vector faults = faults_before(view, cluster, node, horizon);
  if (faults.empty()) {
    return {};
  }
  std::vector<reliability::Repair> repairs;
  for (const std::string& name : spellings) {
    if (may_be_same_node(name, node)) {
      kRepairs.scan(view, kRepairs.under(cluster, Name{name}),
                    [&](Name, Time, Name, Name, reliability::Repair&& repair) {
                      repairs.push_back(std::move(repair));
                    });
    }
  }
  std::ranges::sort(repairs);
  const std::vector in_attempts = names_in_attempts(view, cluster, node);
  Time first_attempt = horizon;
  for (const std::string& name : in_attempts) {
    visit_attempts_on(view, cluster, name, kDistantPast,
                      [&](Time, Name, AttemptIndex, NodeUse use) {
                        first_attempt = std::min(first_attempt, use.attempt_start);
                        return true;
                      });
  }
  const Time may_be_blamed_from =
      first_attempt - std::max(rules.blame_before_progress, rules.blame_without_progress);

  std::vector<TimeRange> lives;
  for (const reliability::Fault& fault : faults) {
    Time over = fault.last_report + rules.fault_repeat_gap;
    for (const reliability::Outage& outage : reliability::outages_of({&fault, 1}, repairs)) {
      Time back = outage.repaired.value_or(kDistantFuture);
      for (const std::string& name : in_attempts) {
        back =
            std::min(back, first_start_on(view, cluster, name, outage.last_report + Duration{1}));
      }
      over = std::max(over, back);
    }
    lives.push_back(
        {fault.id.time, fault.last_report < may_be_blamed_from ? over : kDistantFuture});
  }
  return lives;
}

/// The latest whole hour up to `horizon` that falls in none of `lives`.
Time last_quiet_hour(std::vector<TimeRange> lives, Time horizon) {
  std::ranges::sort(lives, std::greater{}, &TimeRange::to);
  Time hour = floor_to(horizon, kHour);
  for (const TimeRange life : lives) {
    hour = life.to >= hour ? std::min(hour, floor_to(life.from, kHour)) : hour;
  }
  return hour;
}

/// The times of those of a node's `states` that show when it joined, how many GPUs it had, what it
/// last said of itself, and when it was last polled.
std::set<Time> telling_times(std::span<const NodeEvent* const> states) {
  std::set<Time> times;
  std::optional<double> gpus;
  for (std::size_t index = 0; index < states.size(); ++index) {
    const NodeEvent& state = *states[index];
    const bool is_resized = state.gpus && std::exchange(gpus, state.gpus) != state.gpus;
    if (index == 0 || index + 2 >= states.size() || is_resized) {
      times.insert(state.time);
    }
  }
  for (const auto text :
       {&NodeEvent::reason, &NodeEvent::hardware, &NodeEvent::driver, &NodeEvent::firmware}) {
    const auto newest_first = states | std::views::reverse;
    const auto last = std::ranges::find_if(
        newest_first, [&](const NodeEvent* state) { return !(state->*text).empty(); });
    if (last != newest_first.end()) {
      times.insert((*last)->time);
    }
  }
  return times;
}

/// The few of a node's old `events` that later ones are read against: each gauge's last scrape, and
/// some states. Its faults, and the outages that are over, are not among them.
std::vector<Event> standing_events(std::vector<Event> events) {
  std::map<std::string, reliability::XidGauge> gauges;
  std::vector<const NodeEvent*> states;
  Time state_since = kDistantPast;
  for (const Event& event : events) {
    const auto& its = std::get<NodeEvent>(event.body);
    if (its.type == NodeEventType::kLastXid) {
      gauges[its.gpu].read(its.time, its.xid.value_or(0));
    } else if (its.type == NodeEventType::kState) {
      state_since = states.empty() || its.state != states.back()->state ? its.time : state_since;
      states.push_back(&its);
    }
  }
  std::set<Time> needed = telling_times(states);
  needed.insert(state_since);

  std::vector<Event> standing;
  for (Event& event : events) {
    auto& its = std::get<NodeEvent>(event.body);
    if (its.type == NodeEventType::kState && its.time < state_since) {
      its.state = NodeState::kUp;
      its.reason.clear();
    }
    if (its.type == NodeEventType::kLastXid
            ? its.time >= gauges[its.gpu].time
            : its.type == NodeEventType::kState && needed.contains(its.time)) {
      standing.push_back(std::move(event));
    }
  }
  return standing;
}

/// Runs `erase`, which makes retention forget how far it has thinned the subject.
void keeping_place(const Table<Time, Name>& thinned_until, Store& store, Name cluster, Name subject,
                   const std::function<void()>& erase) {
  const std::optional place = thinned_until.get(store.view(), cluster, subject);
  erase();
  if (place) {
    thinned_until.put(store, cluster, subject, *place);
  }
}

Time first_stored_time(const View& view, JobKey key) {
  const std::optional head = kJobHeads.get(view, key.cluster, key.job);
  const std::optional first = kAccounts.get(view, key.cluster, key.job, AttemptIndex{0});
  return first ? start_of_wait(first->attempt) : (head ? head->last_event : kDistantFuture);
}

}  // namespace

/// One step of a pass over one cluster.
class FleetFold::Expirer {
 public:
  Expirer(FleetFold& fleet, const std::string& cluster, std::string_view zone, ExpiryPass& pass)
      : fleet_(fleet), cluster_(cluster), zone_(zone), pass_(pass) {}

  /// Returns its work, which is at least 1.
  std::size_t step() {
    // The order matters. Samples would be booked anew if their jobs went first, the starts of jobs
    // tell which faults are over, and a fault stays while an attempt could be blamed on it.
    switch (*pass_.stage) {
      case 0:
        return visit_next(kGpuSamples, &Expirer::drop_samples);
      case 1:
        return visit_next(kStartsByNode, &Expirer::keep_first_start);
      case 2:
        return visit_next(kStartsByBlock, &Expirer::keep_first_starts_in);
      case 3:
        return visit_next(kNodeEvents, &Expirer::keep_starts_after_faults);
      case 4:
        return visit_next(kJobHeads, &Expirer::drop_job);
      case 5:
        return visit_next(kJobListings, &Expirer::drop_job);
      case 6:
        return visit_next(kNodeEvents, &Expirer::drop_node_events);
      case 7:
        return visit_next(kLastBoardHours, &Expirer::drop_readings);
      case 8:
        return visit_next(kReportsOfImports, &Expirer::drop_index_of_import);
      default:
        fleet_.provenance(cluster_).forget(FactKind::kFeed, kWholeCluster, hours_before(horizon_));
        ++fleet_.changes_carried_out_;
        pass_ = {horizon_};
        return 1;
    }
  }

 private:
  using Visit = void (Expirer::*)(const std::string& subject);

  std::size_t visit_next(const auto& table, Visit visit) {
    if (!std::exchange(pass_.has_more_of_subject, false)) {
      pass_.subject = subject_after(table, view_, cluster_, pass_.subject);
    }
    if (pass_.subject.empty()) {
      fleet_.fold_clusters();
      ++*pass_.stage;
    } else {
      (this->*visit)(pass_.subject);
    }
    return work_;
  }

  void apply(Edit edit) {
    fleet_.apply(cluster_, edit, /*may_move=*/false);
    work_ += kWorkPerExpiredSubject;
  }

  void drop_samples(const std::string& node) {
    std::vector<Time> hours = sampled_hours(view_, cluster_, node, hours_before(horizon_));
    pass_.has_more_of_subject = hours.size() > kSampledHoursExpiredAtOnce;
    for (const Time hour : hours | std::views::take(kSampledHoursExpiredAtOnce)) {
      apply({.kind = FactKind::kSampledHour, .subject = SampledHour{node, hour}.name()});
    }
    if (pass_.has_more_of_subject) {
      fleet_.fold_clusters();
    }
  }

  void keep_start_after(Name node, Time time) {
    if (const Time start = first_start_on(view_, cluster_, node, time + Duration{1});
        start < horizon_ && !kKeptStarts.contains(view_, cluster_, node, start)) {
      keep_start(store_, cluster_, node, start);
    }
  }

  void keep_first_start(const std::string& node) { keep_start_after(node, kDistantPast); }

  void keep_first_starts_in(const std::string& block) {
    for (const auto& [node, start] : first_starts_in(view_, cluster_, block)) {
      if (start < horizon_) {
        keep_first_start(node);
      }
      ++work_;
    }
  }

  void keep_starts_after_faults(const std::string& node) {
    for (const reliability::Fault& fault : faults_before(view_, cluster_, node, horizon_)) {
      for (const std::string& name : names_in_attempts(view_, cluster_, node)) {
        keep_start_after(name, fault.last_report);
        if (fault.is_fatal()) {
          keep_start_after(name, fault.last_fatal_report);
        }
        ++work_;
      }
    }
  }

  void drop_job(const std::string& job) {
    // A fold would revise the others' lost work, so none comes before all have gone.
    for (const std::string& each :
         jobs_expiring_with(view_, cluster_, job, horizon_, fleet_.rules_)) {
      fleet_.cluster(cluster_).presume_end_of(each);
      keep_totals_of(store_, {cluster_, each}, zone_, fleet_.rules_);
      const bool is_sealed = kJobSeals.contains(view_, cluster_, each);
      apply({.subject = each, .seal = is_sealed ? Edit::Seal::kDropped : Edit::Seal::kNone});
      if (cluster_ == kDefaultCluster) {
        kKeptInDefault.erase(store_, cluster_, job_subject(each));
      }
    }
  }

  /// A fault under one spelling of a node's name may be repaired under another, so all of them are
  /// cut together.
  void drop_node_events(const std::string& node) {
    const Name short_name = short_node_name(node);
    std::set<std::string> spellings{node, std::string{short_name}};
    for (std::string& name : full_names_of(view_, cluster_, short_name)) {
      if (has_rows(view_, kNodeEvents.under(cluster_, Name{name}))) {
        spellings.insert(std::move(name));
      }
    }
    std::vector<TimeRange> lives;
    for (const std::string& name : spellings) {
      std::ranges::copy(lives_of_faults(view_, cluster_, name, spellings, horizon_, fleet_.rules_),
                        std::back_inserter(lives));
    }
    const Time cut = last_quiet_hour(std::move(lives), horizon_);
    const Facts facts{view_, cluster_, fleet_.namer(cluster_)};
    for (const std::string& name : spellings) {
      const std::vector old = facts.stored(FactKind::kNode, name, hours_before(cut));
      Edit edit{FactKind::kNode, name, hours_before(cut), standing_events(old)};
      work_ += 1 + old.size() / kWorkPerExpiredSubject;
      if (edit.kept.size() < old.size()) {
        keeping_place(kNodesThinnedUntil, store_, cluster_, name, [&] { apply(std::move(edit)); });
      }
    }
    if (spellings.size() > 1) {
      fleet_.fold_clusters();  // The next subject may be one of them.
    }
    for (const std::string& name : names_in_attempts(view_, cluster_, node)) {
      std::vector<Time> starts;
      kKeptStarts.scan_keys(view_, kKeptStarts.under(cluster_, Name{name}), [&](Name, Time time) {
        if (time < cut) {
          starts.push_back(time);
        }
      });
      for (const Time start : starts | std::views::drop(1)) {
        forget_start(store_, cluster_, name, start);
      }
    }
  }

  void drop_readings(const std::string& board) {
    const TimeRange hours = hours_before(horizon_);
    const auto old_rows = [&](const auto& table) {
      return KeyRange{table.key(cluster_, board, hours.from), table.key(cluster_, board, hours.to)};
    };
    if (!has_rows(view_, old_rows(kPowerReadings))) {
      return;
    }
    work_ += erase_rows(store_, old_rows(kBoardEnergy)).size();
    keeping_place(kBoardsThinnedUntil, store_, cluster_, board,
                  [&] { apply({FactKind::kBoard, board, hours}); });
    if (!kLastBoardHours.contains(view_, cluster_, board)) {
      apply({FactKind::kParent, board});
      kBoardsThinnedUntil.erase(store_, cluster_, board);
    }
  }

  void drop_index_of_import(const std::string& import) {
    if (kContributions.get_or_default(view_, cluster_, import).first >= horizon_) {
      return;
    }
    std::vector<std::int64_t> emptied;
    kReportsOfImports.scan(view_, kReportsOfImports.under(cluster_, Name{import}),
                           [&](Name, std::int64_t hash, const std::vector<std::string>& keys) {
                             ++work_;
                             if (std::ranges::none_of(keys, [&](const std::string& key) {
                                   return view_.get(key).has_value();
                                 })) {
                               emptied.push_back(hash);
                             }
                           });
    for (const std::int64_t hash : emptied) {
      kReportsOfImports.erase(store_, cluster_, import, hash);
    }
  }

  FleetFold& fleet_;
  const std::string& cluster_;
  std::string_view zone_;
  ExpiryPass& pass_;
  Store& store_ = fleet_.store_;
  const View& view_ = store_.view();
  const Time horizon_ = pass_.horizon;
  std::size_t work_ = 1;
};

bool FleetFold::expire(Duration history, Time now, std::string_view zone) {
  fold();
  std::size_t work = 0;
  for (auto& [name, each] : clusters_) {
    ExpiryPass& pass = expiry_passes_[name];
    // As for retention, a clock that jumps ahead of the cluster's events drops nothing.
    if (const Time newest = std::min(now, each.info().last_time());
        !pass.stage && newest > each.info().first_time) {
      const Time horizon = local_period(newest - history, kDay, zone).from;
      if (horizon > std::max(pass.horizon, each.info().first_time)) {
        pass = {.horizon = horizon, .stage = 0};
      }
      if (pass.stage && kExpiredBefore.get(store_.view(), name) < horizon) {
        kExpiredBefore.put(store_, name, horizon);
        expired_before_ = std::max(expired_before_, horizon);
      }
    }
    while (pass.stage && work < kExpiryWorkPerTurn) {
      work += Expirer{*this, name, zone, pass}.step();
    }
  }
  fold_clusters();
  return work > 0;
}

std::optional<Rejection> FleetFold::reject_if_expired(const Event& event) const {
  const Time time = time_of(event);
  if (time >= expired_before_ || std::holds_alternative<InferenceSample>(event.body) ||
      std::holds_alternative<ClosedStatementPart>(event.body)) {
    return std::nullopt;
  }
  // An event that names no cluster may repeat what any of them has dropped.
  const bool may_be_of_any = lacks_cluster(event);
  const auto* const message = std::get_if<JobMessage>(&event.body);
  Time horizon = kDistantPast;
  for (const std::string& name : clusters_ | std::views::keys) {
    if (may_be_of_any || name == event.cluster) {
      if (message != nullptr && time >= first_stored_time(store_.view(), {name, message->job})) {
        return std::nullopt;  // The job is still whole, so a duplicate will be recognised.
      }
      horizon = std::max(horizon, kExpiredBefore.get(store_.view(), name).value_or(horizon));
    }
  }
  if (time >= horizon) {
    return std::nullopt;
  }
  return Rejection{.reason = RejectReason::kSealed,
                   .field = "time",
                   .cause = "history_days has left only totals of the time before " +
                            format_time(horizon) + ", and those are final"};
}

}  // namespace fleetpulse::state
