#include "state/fold/cluster_fold.h"

#include <algorithm>
#include <iterator>
#include <map>
#include <utility>

#include "base/invariant.h"
#include "state/history/sealed_jobs.h"
#include "state/tables/expiry.h"
#include "state/tables/inference_samples.h"
#include "state/tables/names.h"
#include "state/tables/node_uses.h"
#include "state/tables/power_history.h"
#include "state/tables/schema.h"

namespace fleetpulse::state {
namespace {

using reliability::Fault;

/// A job with more attempts than this stays in memory until the next commit, since a crash loop
/// would otherwise load them all again for each new one.
constexpr std::size_t kAttemptsWorthKeeping = 16;
constexpr std::size_t kWorkPerLoadedJob = 8;
constexpr std::size_t kReportsPerWork = 4;
/// While few jobs run, as when history is read, a fold costs little beyond its new jobs. Those then
/// count for more, so that each fold's jobs fit in the CPU cache.
constexpr std::size_t kFewOpenAttempts = 500;
constexpr std::size_t kWorkPerJobOfHistory = 100;

/// The times at which these changes may alter which fault an interruption is blamed on.
TimeRange blame_changed_by(const FaultChanges& changes) {
  TimeRange changed{kDistantFuture, kDistantPast};
  const auto include = [&](const std::vector<Fault>& faults, const std::vector<Fault>& others) {
    for (const Fault& fault : faults) {
      if (!fault.is_fatal()) {
        continue;
      }
      const auto same = std::ranges::lower_bound(others, fault.id, {}, &Fault::id);
      const bool only_went_on = same != others.end() && same->id == fault.id && same->is_fatal() &&
                                same->first_fatal_report == fault.first_fatal_report;
      changed.from =
          std::min(changed.from, only_went_on ? fault.last_fatal_report : fault.first_fatal_report);
      changed.to = std::max(changed.to, fault.last_fatal_report + Duration{1});
    }
  };
  include(changes.removed, changes.added);
  include(changes.added, changes.removed);
  return changed;
}

void note_if_fatal(const Fault& fault, ClusterCounters& counters) {
  if (fault.is_fatal()) {
    std::optional<Time>& last = counters.last_fatal_fault[fault.id.category];
    last = std::max(last, std::optional{fault.first_fatal_report});
  }
}

void count_new_faults(const FaultChanges& changes, ClusterCounters& counters) {
  decltype(counters.faults) revised;
  for (const Fault& fault : changes.removed) {
    ++revised[fault.id.category][fault.severity];
  }
  for (const Fault& fault : changes.added) {
    note_if_fatal(fault, counters);
    if (--revised[fault.id.category][fault.severity] < 0) {
      ++counters.faults[fault.id.category][fault.severity];
    }
  }
}

void notify(const std::function<void(std::span<const throughput::Sample>)>& observer,
            std::vector<throughput::Sample>& samples) {
  if (observer && !samples.empty()) {
    observer(samples);
  }
  samples.clear();
}

}  // namespace

ClusterFold::ClusterFold(Store& store, const Rules& rules, std::string cluster, ClusterInfo info)
    : context_{.store = store, .rules = rules, .cluster = std::move(cluster)},
      feed_(store, context_.cluster),
      listings_(store, context_.cluster),
      activity_(store, context_.cluster),
      info_(info),
      detail_from_(kDetailFrom.get(store.view(), context_.cluster).value_or(kDistantPast)) {
  context_.feed_outages = feed_.outages();
  if (activity_.has_samples()) {
    context_.amendments.emplace();
  }
  kFaults.scan(store.view(), kFaults.under(context_.cluster),
               [&](Name, Time, Name, Name, const Fault& fault) {
                 context_.faults.insert(fault);
                 note_if_fatal(fault, context_.counters);
               });
  kAttemptsByEnd.scan(store.view(), kAttemptsByEnd.under(context_.cluster, kDistantFuture),
                      [&](Time, Name running, AttemptIndex, Time) {
                        open_attempts_ += job(running).open_weight();
                      });
}

std::size_t ClusterFold::add(Event&& event) {
  needs_fold_ = true;
  if (auto* const message = std::get_if<JobMessage>(&event.body);
      message != nullptr && message->event.step == goodput::kInferredStep) {
    // Only a rebuild adds inferred events, and they are no sign that the feed was alive.
    return 1 + job_to_fold(message->job).add(std::move(message->event));
  }
  feed_.add(event);
  info_.include(event);
  return std::visit(
      [&]<class Body>(Body& body) -> std::size_t {
        if constexpr (std::is_same_v<Body, ClosedStatementPart> ||
                      std::is_same_v<Body, HistoryChange>) {
          return 0;  // FleetFold keeps these itself.
        } else if constexpr (std::is_same_v<Body, FeedSigns>) {
          return 1;
        } else {
          return this->add(std::move(body));
        }
      },
      event.body);
}

std::size_t ClusterFold::add(JobMessage&& message) {
  if (progress_.take(message)) {
    return ++reports_queued_ % kReportsPerWork == 0 ? 1 : 0;
  }
  const JobEvent& event = message.event;
  const std::size_t jobs_before = jobs_.size();
  JobFold& owner = job(message.job);
  if (!owner.needs_fold()) {
    touched_jobs_.push_back(&owner);
  } else if (event.type == JobEventType::kProgress) {
    // Reports from before `unsettled_until` matter to the job's listings.
    progress_.open(message.job, std::max(event.time, owner.unsettled_until()));
  }
  listings_.add(message.job, event, owner.unsettled_until());
  const std::size_t rows = owner.add(std::move(message.event));
  if (jobs_.size() == jobs_before) {
    return rows + 1;
  }
  return rows + (open_attempts_ < kFewOpenAttempts ? kWorkPerJobOfHistory : kWorkPerLoadedJob);
}

std::size_t ClusterFold::add(NodeEvent&& event) {
  const std::string& node = event.node.empty() ? event.pod : event.node;
  if (event.time < detail_from_) {
    kNodesThinnedUntil.erase(context_.store, context_.cluster, node);
  }
  auto& events = node_events_[node];
  events.push_back(std::move(event));
  return 1;
}

std::size_t ClusterFold::add(PowerMessage&& message) {
  if (message.reading.time < detail_from_) {
    kBoardsThinnedUntil.erase(context_.store, context_.cluster, message.board);
  }
  power_readings_[message.board].push_back(message.reading);
  if (!message.parent.empty()) {
    auto& latest = stated_parents_.try_emplace(message.board, kDistantPast, "").first->second;
    latest = std::max(latest, {message.reading.time, std::move(message.parent)});
  }
  return 1;
}

std::size_t ClusterFold::add(InferenceSample&& sample) {
  add_inference_sample(context_.store, context_.cluster, std::move(sample));
  return 1;
}

std::size_t ClusterFold::add(const GpuSample& sample) {
  return activity_.add(sample);
}

std::size_t ClusterFold::add(const JobList& list) {
  listings_.add(list);
  return 1 + list.jobs.size();
}

JobFold& ClusterFold::job(std::string_view name) {
  if (const auto known = jobs_.find(name); known != jobs_.end()) {
    return *known->second;
  }
  auto loaded = std::make_unique<JobFold>(name, context_);
  if (const std::optional listed = listings_.stored(name)) {
    loaded->note(*listed);
  }
  const std::string_view key = loaded->job();
  return *jobs_.emplace(key, std::move(loaded)).first->second;
}

JobFold& ClusterFold::job_to_fold(std::string_view name) {
  JobFold& found = job(name);
  if (!found.needs_fold()) {
    touched_jobs_.push_back(&found);
  }
  return found;
}

void ClusterFold::fold(const ThroughputObserver& observer) {
  if (!std::exchange(needs_fold_, false)) {
    return;
  }
  // The order matters: blame depends on faults, and a run's cuts on its jobs' resumes.
  fold_nodes();
  fold_feed();
  // Folding jobs in order of key keeps the store's trees in the CPU cache.
  std::ranges::sort(touched_jobs_, {}, &JobFold::job);
  for (JobFold* const touched : touched_jobs_) {
    touched->add(progress_.release(touched->job()));
    fold_job(*touched);
  }
  fold_listings();
  for (const std::string& run : std::exchange(context_.changed_runs, {})) {
    fold_run(run);
  }
  release_touched_jobs();
  context_.totals.flush(context_.store, context_.cluster);
  context_.fault_indexer.flush();
  context_.outlines.flush(context_.store, context_.cluster);
  fold_activity();

  for (auto& [board, readings] : std::exchange(power_readings_, {})) {
    add_power_readings(context_.store, context_.cluster, board, std::move(readings));
  }
  for (const auto& [board, stated] : std::exchange(stated_parents_, {})) {
    if (kBoardParents.get(context_.store.view(), context_.cluster, board) < stated) {
      kBoardParents.put(context_.store, context_.cluster, board, stated);
    }
  }
  if (info_.last_time() != kDistantPast) {  // Signs of life alone make no cluster known.
    kClusters.put(context_.store, kNoCluster, context_.cluster, info_);
  }
  notify(observer.finished, context_.finished_samples);
  notify(observer.running, context_.running_samples);
}

void ClusterFold::fold_activity() {
  if (const auto amendments = std::exchange(context_.amendments, std::nullopt)) {
    for (const auto& [name, amendment] : *amendments) {
      activity_.note(name, amendment);
    }
  }
  activity_.fold();
  if (activity_.has_samples()) {
    context_.amendments.emplace();
  }
}

void ClusterFold::erase_samples(const std::string& node, TimeRange range) {
  needs_fold_ = true;
  activity_.erase(node, range);
}

std::size_t ClusterFold::book_samples(const std::string& node, Time hour) {
  needs_fold_ = true;
  return activity_.book_stored(node, hour);
}

void ClusterFold::fold_job(JobFold& changed) {
  open_attempts_ -= changed.open_weight();
  changed.fold(context_);
  open_attempts_ += changed.open_weight();
}

void ClusterFold::fold_nodes() {
  std::vector<std::pair<std::string, std::vector<NodeEvent>>> in_order;
  std::ranges::move(std::exchange(node_events_, {}), std::back_inserter(in_order));
  std::ranges::sort(in_order, {}, [](const auto& each) -> auto& { return each.first; });
  for (auto& [node, events] : in_order) {
    apply_fault_changes(node, add_node_events(context_.store, context_.cluster, node,
                                              std::move(events), context_.rules));
  }
}

void ClusterFold::apply_fault_changes(std::string_view node, const FaultChanges& changes) {
  for (const Fault& fault : changes.removed) {
    context_.faults.erase(fault);
  }
  for (const Fault& fault : changes.added) {
    context_.faults.insert(fault);
  }
  context_.fault_indexer.note(node, changes);
  count_new_faults(changes, context_.counters);
  if (const TimeRange changed = blame_changed_by(changes); !changed.empty()) {
    for (const std::string& name :
         names_in_attempts(context_.store.view(), context_.cluster, node)) {
      judge_attempts_on(name, changed);
    }
  }
}

void ClusterFold::erase_node(const std::string& node) {
  needs_fold_ = true;
  apply_fault_changes(node, state::erase_node(context_.store, context_.cluster, node));
}

void ClusterFold::erase_job(std::string_view name) {
  needs_fold_ = true;
  JobFold& erased = job(name);
  open_attempts_ -= erased.open_weight();
  erased.erase(context_);
  jobs_.erase(jobs_.find(name));
}

void ClusterFold::restore_counters(const ClusterCounters& counters) {
  context_.counters = counters;
  context_.counters.last_fatal_fault = {};
  kFaults.scan(
      context_.store.view(), kFaults.under(context_.cluster),
      [&](Name, Time, Name, Name, const Fault& fault) { note_if_fatal(fault, context_.counters); });
}

bool ClusterFold::forget_emptied_feeds() {
  const auto forget = [&](Feed feed, const auto& table) {
    if (!has_rows(context_.store.view(), table.under(context_.cluster))) {
      info_.last_event[feed].reset();
    }
  };
  if (!first_kept_day(context_.store.view(), context_.cluster)) {
    forget(Feed::kJobs, kJobHeads);
  }
  forget(Feed::kFaults, kNodeEvents);
  forget(Feed::kGpuSamples, kGpuSamples);
  kClusters.put(context_.store, kNoCluster, context_.cluster, info_);
  return info_.last_time() == kDistantPast;
}

void ClusterFold::judge_attempts_on(std::string_view node, TimeRange changed) {
  const Time earliest_end = changed.from - context_.rules.blame_after_stop;
  visit_attempts_on(context_.store.view(), context_.cluster, node, earliest_end,
                    [&](Time, Name name, AttemptIndex attempt, NodeUse use) {
                      if (use.attempt_start < changed.to) {
                        job_to_fold(name).judge_again_from(static_cast<std::size_t>(attempt));
                      }
                      return true;
                    });
}

void ClusterFold::fold_feed() {
  const TimeRange changed = feed_.fold();
  info_.silence = feed_.silence(info_.last_time());
  if (changed.empty()) {
    return;
  }
  context_.feed_outages = feed_.outages();
  kAttemptsByEnd.scan(context_.store.view(),
                      kAttemptsByEnd.starting_at(changed.from, context_.cluster),
                      [&](Time, Name name, AttemptIndex attempt, Time began) {
                        if (began < changed.to) {
                          job_to_fold(name).judge_again_from(static_cast<std::size_t>(attempt));
                        }
                      });
}

void ClusterFold::fold_listings() {
  listings_.fold([&](const std::string& name, const goodput::JobListings& before,
                     const goodput::JobListings& after) {
    if (before.inferred != after.inferred) {
      JobFold& revised = *touched_jobs_.emplace_back(&job(name));
      revised.replace_inferred(before.inferred, after.inferred);
      fold_job(revised);
    }
    if (const auto loaded = jobs_.find(std::string_view{name}); loaded != jobs_.end()) {
      loaded->second->note(after);
    }
  });
}

void ClusterFold::fold_run(std::string_view run) {
  struct Member {
    std::string job;
    std::size_t attempt;
    goodput::Cut booked_cut;
  };
  std::vector<Member> members;
  std::vector<goodput::Link> links;
  kAttemptsByRun.scan(
      context_.store.view(), kAttemptsByRun.under(context_.cluster, run),
      [&](Name, Name name, AttemptIndex attempt, const RunLink& row) {
        members.push_back({std::string{name}, static_cast<std::size_t>(attempt), row.booked_cut});
        links.push_back(row.link);
      });

  const std::vector<goodput::Cut> cuts = goodput::cuts_in_run(links);
  std::map<std::string_view, std::vector<JobFold::RunCut>> changed;
  for (std::size_t index = 0; index < members.size(); ++index) {
    if (cuts[index] != members[index].booked_cut) {
      changed[members[index].job].push_back({members[index].attempt, cuts[index]});
    }
  }
  for (const auto& [name, job_cuts] : changed) {
    touched_jobs_.emplace_back(&job(name))->cut_by_run(job_cuts, context_);
  }
}

std::optional<Time> ClusterFold::seal_covering(const JobMessage& message) {
  if (message.event.time >= detail_from_ ||
      !kJobSeals.contains(context_.store.view(), context_.cluster, message.job)) {
    return std::nullopt;
  }
  return job(message.job).seal_covering(message.event, context_);
}

std::size_t ClusterFold::presume_ended(Time time, std::size_t most) {
  for (auto each = jobs_.begin(); each != jobs_.end() && touched_jobs_.size() < most; ++each) {
    JobFold& open = *each->second;
    if (open.running() && open.running()->silent_from(context_.rules) < time) {
      open_attempts_ -= open.open_weight();
      touched_jobs_.emplace_back(&open)->presume_ended(context_);
    }
  }
  const std::size_t ended = touched_jobs_.size();
  needs_fold_ |= ended > 0;
  release_touched_jobs();
  return ended;
}

void ClusterFold::presume_end_of(std::string_view name) {
  if (JobFold& open = job(name); open.running()) {
    open_attempts_ -= open.open_weight();
    open.presume_ended(context_);
  }
}

void ClusterFold::book_sealed(std::string_view job) {
  needs_fold_ = true;
  job_to_fold(job).judge_again_from(0);
}

std::size_t ClusterFold::sweep(Duration retention, Time now, std::size_t budget) {
  // The horizon is also bounded by the newest event, so a clock that jumps ahead seals nothing.
  const Time horizon = floor_to(std::min(now, info_.last_time()) - retention, kDay);
  if (horizon > info_.first_time && sweep_.start(horizon) && horizon > detail_from_) {
    detail_from_ = horizon;
    feed_.seal(horizon);
    kDetailFrom.put(context_.store, context_.cluster, horizon);
  }
  const auto seal_job = [this](Name name, Time before) {
    const bool has_reports =
        stays_in_reports(context_.store.view(), {context_.cluster, name}, before);
    const std::size_t events = touched_jobs_.emplace_back(&job(name))->seal(before, context_);
    if (events > 0 && has_reports) {
      kSealedWithReports.put(context_.store, context_.cluster, name, {});
    } else if (events > 0 &&
               kSealedWithReports.contains(context_.store.view(), context_.cluster, name)) {
      kSealedWithReports.erase(context_.store, context_.cluster, name);
    }
    return events;
  };
  const auto thin_samples = [this](const std::string& node, Time before) {
    return activity_.thin(node, before);
  };
  std::size_t facts = 0;
  while (sweep_.is_under_way() && facts < budget) {
    facts += sweep_.step(context_.store, context_.cluster, seal_job, thin_samples);
  }
  release_touched_jobs();
  context_.totals.flush(context_.store, context_.cluster);
  context_.outlines.flush(context_.store, context_.cluster);
  return facts;
}

void ClusterFold::release_touched_jobs() {
  std::erase_if(touched_jobs_, [](const JobFold* touched) {
    return touched->running() || touched->attempts() > kAttemptsWorthKeeping;
  });
  std::ranges::sort(touched_jobs_);
  touched_jobs_.erase(std::ranges::unique(touched_jobs_).begin(), touched_jobs_.end());
  for (const JobFold* const idle : touched_jobs_) {
    jobs_.erase(jobs_.find(std::string_view{idle->job()}));
  }
  touched_jobs_.clear();
}

void ClusterFold::release_idle_jobs() {
  absl::erase_if(jobs_, [](const auto& entry) { return !entry.second->running(); });
}

ClusterSnapshot ClusterFold::snapshot() const {
  invariant(touched_jobs_.empty(), "a snapshot is taken only after a fold");
  ClusterSnapshot snapshot{.info = info_, .counters = context_.counters};
  snapshot.running.reserve(jobs_.size());
  for (const auto& [name, each] : jobs_) {
    if (each->running()) {
      snapshot.running.push_back(each->running());
    }
  }
  return snapshot;
}

}  // namespace fleetpulse::state
