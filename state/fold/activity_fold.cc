#include "state/fold/activity_fold.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "events/node_name.h"
#include "models/activity/thinning.h"
#include "state/tables/accounts.h"
#include "state/tables/names.h"
#include "state/tables/node_uses.h"
#include "state/tables/schema.h"

namespace fleetpulse::state {
namespace {

using activity::Hold;
using activity::kLongestGapSlots;
using activity::kReachSlots;
using activity::kSlotsInHour;
using activity::Minutes;
using activity::NodeHour;
using activity::SlotRange;

/// A queued sample is a few numbers, far smaller than an event.
constexpr std::size_t kSamplesPerWork = 4;
constexpr std::size_t kWorkPerNodeHour = 8;
/// Each takes 5 kB.
constexpr std::size_t kMostUnflushedHours = 4096;
constexpr std::size_t kHoursThinnedAtOnce = 24;
/// Thinning a node's hour takes about as long as reading this many events.
constexpr std::size_t kFactsPerThinnedHour = 500;

double gpus_in(const NodeHour* hour) {
  return hour != nullptr ? activity::count_gpus(*hour) : 0;
}

std::set<std::string> jobs_named_in(const NodeHour* hour) {
  std::set<std::string> jobs;
  if (hour == nullptr) {
    return jobs;
  }
  std::vector<bool> is_job(hour->labels.size());
  for (const auto& [gpu, series] : hour->gpus) {
    for (const activity::Point point : series[activity::Reading::kJob]) {
      is_job[static_cast<std::size_t>(point.value)] = true;
    }
  }
  for (std::size_t index = 0; index < is_job.size(); ++index) {
    if (is_job[index] && !activity::is_shared(hour->labels[index])) {
      jobs.insert(hour->labels[index]);
    }
  }
  return jobs;
}

int second_within(Time hour, Time time) {
  return static_cast<int>(
      std::chrono::ceil<std::chrono::seconds>(std::clamp(time, hour, hour + kHour) - hour).count());
}

/// Adds `change` to the minutes in one row of `table`.
void add_to_row(Store& store, const auto& table, Name cluster, const Minutes& change,
                const auto&... parts) {
  if (change == Minutes{}) {
    return;
  }
  Minutes minutes = table.get_or_default(store.view(), cluster, parts...).minutes();
  for (std::size_t minute = 0; minute < minutes.size(); ++minute) {
    minutes[minute].add(change[minute]);
  }
  if (minutes == Minutes{}) {
    table.erase(store, cluster, parts...);
  } else {
    table.put(store, cluster, parts..., ActivityHour::of(minutes));
  }
}

}  // namespace

const NodeHour* ActivityFold::Revision::new_samples() const {
  if (!changed) {
    return old_samples();
  }
  return changed->gpus.empty() ? nullptr : &*changed;
}

/// One node's hours during a fold. Each is read when it is first needed.
class ActivityFold::Revisions {
 public:
  Revisions(Store& store, Name cluster, Name node)
      : store_(store), cluster_(cluster), node_(node) {}

  Revision& at(Time hour) {
    const auto [entry, is_new] = hours_.try_emplace(hour);
    if (is_new) {
      entry->second.before = kGpuSamples.get(store_.view(), cluster_, node_, hour);
    }
    return entry->second;
  }

  /// Stores the change, and marks the slots that it reaches in this hour and the two beside it.
  void apply(Time hour, const Change& change, bool may_be_thinned) {
    Revision& revision = at(hour);
    revision.are_holds_stale = change.are_holds_stale;
    if (change.added.gpus.empty() && change.erased.empty()) {
      return;
    }
    NodeHour samples = revision.before.value_or(NodeHour{});
    SlotRange slots =
        change.erased.empty() ? SlotRange{} : SlotRange{-kLongestGapSlots, kSlotsInHour};
    for (const TimeRange range : change.erased) {
      samples.erase(second_within(hour, range.from), second_within(hour, range.to));
    }
    if (samples.gpus.empty()) {
      samples.hardware.clear();
    }
    slots.include(may_be_thinned ? samples.add(activity::without_repeats(change.added, samples))
                                 : samples.add(change.added));
    if (slots.empty()) {
      return;
    }
    samples.tidy_labels();
    if (samples.gpus.empty()) {
      kGpuSamples.erase(store_, cluster_, node_, hour);
    } else {
      kGpuSamples.put(store_, cluster_, node_, hour, samples);
    }
    revision.changed = std::move(samples);
    for (const int side : {-1, 0, 1}) {
      const int shift = side * kSlotsInHour;
      const SlotRange reached{std::max(slots.from - shift, 0),
                              std::min(slots.to + kReachSlots - shift, kSlotsInHour)};
      if (!reached.empty()) {
        at(hour + side * kHour).slots.include(reached);
      }
    }
  }

  /// The hour with those neighbours that `slots` need, as `version` picks them from a revision.
  activity::Neighbourhood around(Time hour, SlotRange slots,
                                 const NodeHour* (Revision::*version)() const) {
    return {slots.from < kReachSlots ? (at(hour - kHour).*version)() : nullptr,
            (at(hour).*version)(),
            slots.to > kSlotsInHour - kLongestGapSlots ? (at(hour + kHour).*version)() : nullptr};
  }

  /// The first hour from `time` on that is still to be booked.
  std::optional<Time> next_due(Time time) const {
    const auto due = std::find_if(hours_.lower_bound(time), hours_.end(), [](const auto& entry) {
      return entry.second.are_holds_stale || !entry.second.slots.empty();
    });
    return due == hours_.end() ? std::nullopt : std::optional{due->first};
  }

  void forget_before(Time time) { hours_.erase(hours_.begin(), hours_.lower_bound(time)); }

 private:
  Store& store_;
  Name cluster_;
  Name node_;
  std::map<Time, Revision> hours_;
};

ActivityFold::ActivityFold(Store& store, const std::string& cluster)
    : store_(store), cluster_(cluster) {
  for (std::string& node : sampled_nodes(store.view(), cluster)) {
    nodes_.try_emplace(nodes_.end(), std::move(node));
  }
}

std::size_t ActivityFold::add(const GpuSample& sample) {
  const auto [change, is_new] = changes_[sample.node].try_emplace(floor_to(sample.time, kHour));
  change->second.added.add(sample);
  return (is_new ? kWorkPerNodeHour : 0) + (++samples_added_ % kSamplesPerWork == 0 ? 1 : 0);
}

void ActivityFold::erase(const std::string& node, TimeRange range) {
  for (const Time hour : sampled_hours(store_.view(), cluster_, node, range)) {
    changes_[node][hour].erased.push_back(range);
  }
}

std::size_t ActivityFold::book_stored(const std::string& node, Time hour) {
  changes_[node][hour].are_holds_stale = true;
  return kWorkPerNodeHour;
}

void ActivityFold::note(const std::string& job, const goodput::Amendment& amendment) {
  const auto attempt_of = [](const auto& account) { return account ? &account->attempt : nullptr; };
  const std::array versions{attempt_of(amendment.before), attempt_of(amendment.after)};
  const TimeRange range = activity::change_in_holds(versions[0], versions[1]);
  if (range.empty()) {
    return;
  }
  std::set<Name> held;
  for (const goodput::Attempt* attempt : versions) {
    for (std::size_t index = 0; attempt != nullptr && index < attempt->placements.size(); ++index) {
      for (const std::string& node : attempt->placements[index].nodes) {
        held.insert(short_node_name(node));
      }
    }
  }
  for (const Name node : held) {
    note_node(node, range);
  }
  kLabelledHours.scan_keys(
      store_.view(),
      {kLabelledHours.under(cluster_, Name{job}, floor_to(range.from, kHour)).from,
       kLabelledHours.under(cluster_, Name{job}, range.to).from},
      [&](Name, Time hour, Name node) {
        changes_[std::string{node}][hour].are_holds_stale = true;
      });
}

/// `node` is a short name, and stands for itself with any domain.
void ActivityFold::for_each_sampled(Name node,
                                    const std::function<void(const std::string&)>& visit) const {
  if (const auto plain = nodes_.find(node); plain != nodes_.end()) {
    visit(plain->first);
  }
  const std::string dotted = std::string{node} + '.';
  for (auto each = nodes_.lower_bound(dotted);
       each != nodes_.end() && each->first.starts_with(dotted); ++each) {
    visit(each->first);
  }
}

void ActivityFold::note_node(Name node, TimeRange range) {
  for_each_sampled(node, [&](const std::string& sampled) { mark_stale(sampled, range); });
}

void ActivityFold::mark_stale(const std::string& node, TimeRange range) {
  nodes_[node] = {};
  kGpuHolds.scan_keys(store_.view(),
                      {kGpuHolds.key(cluster_, node, floor_to(range.from, kHour)),
                       kGpuHolds.key(cluster_, node, range.to)},
                      [&](Name, Time hour) { changes_[node][hour].are_holds_stale = true; });
}

void ActivityFold::fold() {
  // A second round revises the holds that the first one's counts of GPUs have changed.
  while (!changes_.empty()) {
    thinned_before_ = kDetailFrom.get(store_.view(), cluster_).value_or(kDistantPast);
    fold_changes();
    store_counts();
  }
}

std::size_t ActivityFold::thin(const std::string& node, Time horizon) {
  const Time first = kSamplesThinnedUntil.get(store_.view(), cluster_, node).value_or(kDistantPast);
  std::vector<Time> hours;
  kGpuSamples.scan_keys(store_.view(),
                        {kGpuSamples.key(cluster_, node, std::min(first, horizon)),
                         kGpuSamples.key(cluster_, node, horizon)},
                        [&](Name, Time hour) {
                          hours.push_back(hour);
                          return hours.size() < kHoursThinnedAtOnce;
                        });
  Revisions stored{store_, cluster_, node};
  for (const Time hour : hours) {
    const auto samples = stored.around(hour, activity::kWholeHour, &Revision::old_samples);
    NodeHour thinned =
        activity::thinned(samples, kGpuHolds.get_or_default(store_.view(), cluster_, node, hour));
    if (thinned.gpus != samples.hour->gpus) {
      changes_[node][hour] = {.added = std::move(thinned), .erased = {{hour, hour + kHour}}};
    }
    stored.forget_before(hour);
  }
  fold();
  if (!hours.empty()) {
    kSamplesThinnedUntil.put(store_, cluster_, node, hours.back() + kHour);
  }
  return hours.size() * kFactsPerThinnedHour;
}

void ActivityFold::store_counts() {
  for (const auto& [hour, node, gpus] : std::exchange(new_counts_, {})) {
    if (gpus > 0) {
      kNodeGpuCounts.put(store_, cluster_, hour, node, static_cast<std::uint64_t>(gpus));
    } else {
      kNodeGpuCounts.erase(store_, cluster_, hour, node);
    }
  }
  for (const auto& [key, spread] : std::exchange(spreads_, {})) {
    const Time hour = std::get<2>(key);
    if (spread.is_recounted && uneven_mean(spread.nodes(), hour) != spread.uneven_mean) {
      for (const std::string& node : spread.nodes()) {
        note_node(short_node_name(node), {hour, hour + kHour});
      }
    }
  }
}

void ActivityFold::fold_changes() {
  auto changes = std::exchange(changes_, {});
  std::vector<std::pair<const std::string, Changes>*> by_name;
  by_name.reserve(changes.size());
  for (auto& entry : changes) {
    by_name.push_back(&entry);
  }
  // Neighbours tend to share a job, whose rows are then written once.
  std::ranges::sort(by_name, {}, [](const auto* entry) -> auto& { return entry->first; });
  for (auto* const entry : by_name) {
    fold_node(entry->first, entry->second);
  }
  flush();
}

void ActivityFold::fold_node(const std::string& node, const Changes& changes) {
  nodes_.try_emplace(node);
  Revisions revisions{store_, cluster_, node};
  Time booked_until = kDistantPast;
  const auto book_before = [&](Time limit) {
    for (std::optional<Time> hour; (hour = revisions.next_due(booked_until)) && *hour < limit;) {
      rebook(node, *hour, revisions);
      revisions.forget_before(*hour);
      booked_until = *hour + kHour;
      if (job_minutes_.size() + spare_minutes_.size() > kMostUnflushedHours) {
        flush();
      }
    }
  };
  bool has_erased = false;
  for (const auto& [hour, change] : changes) {
    // An hour is booked once the next has its change, so only a few are unpacked at a time.
    book_before(hour - kHour);
    const bool is_old = hour < thinned_before_;
    revisions.apply(hour, change, is_old);
    if (is_old && !change.added.gpus.empty() &&
        kSamplesThinnedUntil.get(store_.view(), cluster_, node) > hour) {
      kSamplesThinnedUntil.put(store_, cluster_, node, hour);
    }
    has_erased |= !change.erased.empty();
  }
  book_before(kDistantFuture);
  if (has_erased && !has_rows(store_.view(), kGpuSamples.under(cluster_, Name{node}))) {
    nodes_.erase(node);
    kSamplesThinnedUntil.erase(store_, cluster_, node);
  }
}

void ActivityFold::rebook(const std::string& node, Time hour, Revisions& revisions) {
  const Revision& revision = revisions.at(hour);
  if (!revision.before && !revision.changed) {
    return;
  }
  const std::optional booked = kGpuHolds.get(store_.view(), cluster_, node, hour);
  const std::set old_jobs = jobs_named_in(booked ? revision.old_samples() : nullptr);
  const std::set new_jobs = jobs_named_in(revision.new_samples());
  index_labels(node, hour, old_jobs, new_jobs);

  const double gpus = gpus_in(revision.new_samples());
  const bool is_recounted = gpus != gpus_in(booked ? revision.old_samples() : nullptr);
  if (is_recounted) {
    new_counts_.emplace_back(hour, node, gpus);
  }
  const bool keeps_holds =
      booked && !revision.are_holds_stale && !is_recounted && old_jobs == new_jobs;
  const std::vector holds =
      keeps_holds ? *booked : find_holds(node, hour, new_jobs, gpus, is_recounted);
  if (revision.new_samples() == nullptr) {
    kGpuHolds.erase(store_, cluster_, node, hour);
  } else if (holds != booked) {
    kGpuHolds.put(store_, cluster_, node, hour, holds);
  }

  const SlotRange slots = holds == booked ? revision.slots : activity::kWholeHour;
  if (slots.empty()) {
    return;
  }
  if (booked) {
    book(node, hour, revisions.around(hour, slots, &Revision::old_samples), *booked, slots, -1);
  }
  book(node, hour, revisions.around(hour, slots, &Revision::new_samples), holds, slots, 1);
}

void ActivityFold::index_labels(const std::string& node, Time hour,
                                const std::set<std::string>& before,
                                const std::set<std::string>& after) {
  for (const std::string& job : before) {
    if (!after.contains(job)) {
      kLabelledHours.erase(store_, cluster_, job, hour, node);
    }
  }
  for (const std::string& job : after) {
    if (!before.contains(job)) {
      kLabelledHours.put(store_, cluster_, job, hour, node, {});
    }
  }
}

void ActivityFold::book(const std::string& node, Time hour, const activity::Neighbourhood& samples,
                        std::span<const Hold> holds, SlotRange slots, std::int64_t sign) {
  // Where each hold's pieces go, which is looked up for its first piece.
  struct Target {
    Minutes* minutes = nullptr;
    std::vector<GpuUse*> gpus;
  };
  std::vector<Target> targets(holds.size());
  EnumMap<activity::Spare, Minutes*> spare;
  activity::join(samples, holds, slots, [&](const activity::Piece& piece) {
    const auto minute = static_cast<std::size_t>(piece.slot * activity::kSlotSeconds / 60);
    const Hold* const hold = piece.seat.hold;
    if (hold == nullptr) {
      Minutes*& minutes = spare[piece.seat.spare];
      if (minutes == nullptr) {
        minutes = &spare_minutes_[{hour, static_cast<std::int64_t>(piece.seat.spare),
                                   samples.hour->hardware}];
      }
      (*minutes)[minute].add(piece.sums, sign);
      return;
    }
    Target& target = targets[static_cast<std::size_t>(hold - holds.data())];
    if (target.minutes == nullptr) {
      target.minutes = &job_minutes_[{hold->job, hold->attempt_start, hour}];
      target.gpus.resize(samples.hour->gpus.size());
    }
    (*target.minutes)[minute].add(piece.sums, sign);
    GpuUse*& use = target.gpus[piece.position];
    if (use == nullptr) {
      use = &job_gpus_[{hold->job, hold->attempt_start, node}][piece.gpu];
    }
    use->sampled_s += sign * piece.sums[activity::Sum::kSampledS];
    use->busy_s += sign * piece.sums.busy_s();
  });
}

void ActivityFold::flush() {
  for (const auto& [key, change] : std::exchange(job_minutes_, {})) {
    const auto& [job, start, hour] = key;
    add_to_row(store_, kJobActivity, cluster_, change, job, start, hour);
  }
  for (const auto& [key, change] : std::exchange(spare_minutes_, {})) {
    const auto& [hour, spare, hardware] = key;
    add_to_row(store_, kSpareActivity, cluster_, change, hour, spare, hardware);
  }
  for (const auto& [key, changes] : std::exchange(job_gpus_, {})) {
    const auto& [job, start, node] = key;
    GpuUses uses = kJobGpus.get_or_default(store_.view(), cluster_, job, start, node);
    for (const auto& [gpu, change] : changes) {
      uses[gpu].sampled_s += change.sampled_s;
      uses[gpu].busy_s += change.busy_s;
    }
    std::erase_if(uses, [](const auto& use) { return use.second == GpuUse{}; });
    if (uses.empty()) {
      kJobGpus.erase(store_, cluster_, job, start, node);
    } else {
      kJobGpus.put(store_, cluster_, job, start, node, uses);
    }
  }
  jobs_.clear();
}

ActivityFold::KnownJob& ActivityFold::known(const std::string& job) {
  const auto [entry, is_new] = jobs_.try_emplace(job);
  if (is_new) {
    entry->second.accounts = load_accounts(store_.view(), {cluster_, job});
  }
  return entry->second;
}

const activity::HoldFinder& ActivityFold::finder_of(const std::string& job, std::size_t attempt) {
  KnownJob& its = known(job);
  return its.finders.try_emplace(attempt, job, its.accounts.at(attempt)->attempt).first->second;
}

const std::vector<ActivityFold::Stay>& ActivityFold::stays_on(const std::string& node, Time day) {
  DayOfStays& cached = nodes_[node];
  if (cached.day == day) {
    return cached.stays;
  }
  cached = {day};
  for (const std::string& name : names_in_attempts(store_.view(), cluster_, node)) {
    visit_attempts_on(
        store_.view(), cluster_, name, day, [&](Time end, Name job, AttemptIndex, NodeUse use) {
          if (use.joined < day + kDay) {
            cached.stays.push_back({name, std::string{job}, use.attempt_start, {use.joined, end}});
          }
          return true;
        });
  }
  return cached.stays;
}

/// The mean count of GPUs of those of `nodes` that have samples. Absent if all have as many.
std::optional<double> ActivityFold::uneven_mean(std::span<const std::string> nodes,
                                                Time hour) const {
  std::vector<double> counts;
  for (const std::string& node : nodes) {
    for_each_sampled(short_node_name(node), [&](const std::string& sampled) {
      if (const std::optional count = kNodeGpuCounts.get(store_.view(), cluster_, hour, sampled);
          count && may_be_same_node(node, sampled)) {
        counts.push_back(static_cast<double>(*count));
      }
    });
  }
  return std::ranges::adjacent_find(counts, std::not_equal_to{}) == counts.end()
             ? std::nullopt
             : std::optional{std::reduce(counts.begin(), counts.end()) /
                             static_cast<double>(counts.size())};
}

/// Null if the hold's count of GPUs is exact, as that of a pod or of a job on one node is.
ActivityFold::Spread* ActivityFold::spread_of(const Stay& stay, const Hold& hold, Time hour) {
  const goodput::Accounts& accounts = known(stay.job).accounts;
  const auto& account = accounts[goodput::account_at(accounts, stay.attempt_start)];
  const std::vector<goodput::Placement>& placements = account->attempt.placements;
  // The hold's start was rounded down to the second.
  const auto placed = std::prev(std::ranges::lower_bound(
      placements.begin() + 1, placements.end(), hour + std::chrono::seconds{hold.from_second + 1},
      {}, &goodput::Placement::from));
  if (!account->attempt.pods.empty() || placed->nodes.size() < 2) {
    return nullptr;
  }
  const auto [entry, is_new] = spreads_.try_emplace({stay.job, placed->from, hour});
  if (is_new) {
    entry->second = {account, static_cast<std::size_t>(placed - placements.begin()),
                     uneven_mean(placed->nodes, hour)};
  }
  return &entry->second;
}

std::vector<Hold> ActivityFold::find_holds(const std::string& node, Time hour,
                                           const std::set<std::string>& labelled_jobs,
                                           double gpus_on_node, bool is_recounted) {
  std::vector<Hold> holds;
  for (const Stay& stay : stays_on(node, floor_to(hour, kDay))) {
    if (stay.during.from < hour + kHour && hour < stay.during.to) {
      const goodput::Accounts& accounts = known(stay.job).accounts;
      const std::size_t first = holds.size();
      finder_of(stay.job, goodput::account_at(accounts, stay.attempt_start))
          .add_holds_on(stay.node, hour, holds);
      for (Hold& hold : std::span{holds}.subspan(first)) {
        if (Spread* const spread = spread_of(stay, hold, hour)) {
          spread->is_recounted |= is_recounted;
          // In proportion to the nodes' sizes, so that a job fills one only if it fills them all.
          hold.gpus =
              spread->uneven_mean ? hold.gpus / *spread->uneven_mean * gpus_on_node : hold.gpus;
        }
      }
    }
  }
  for (const std::string& job : labelled_jobs) {
    const goodput::Accounts& accounts = known(job).accounts;
    for (std::size_t attempt = goodput::account_at(accounts, hour);
         attempt < accounts.size() && accounts[attempt]->attempt.start < hour + kHour; ++attempt) {
      finder_of(job, attempt).add_hold_by_label(hour, holds);
    }
  }
  const auto order = [](const Hold& hold) {
    return std::tie(hold.job, hold.from_second, hold.to_second, hold.pod, hold.gpus);
  };
  std::ranges::sort(holds, {}, order);
  // An attempt of no length shares its start with the next, whose holds are then found twice.
  holds.erase(std::ranges::unique(holds).begin(), holds.end());
  return holds;
}

}  // namespace fleetpulse::state
