#include "state/fold/cluster_fold.h"

#include <algorithm>
#include <map>
#include <utility>

#include "state/store/key_ranges.h"
#include "state/tables/inference_samples.h"
#include "state/tables/names.h"
#include "state/tables/power_history.h"
#include "state/tables/schema.h"

namespace fleetpulse::state {
namespace {

using reliability::Fault;

/// A job with more attempts than this stays in memory until the next commit, since a crash loop
/// would otherwise load them all again for each new one.
constexpr std::size_t kAttemptsWorthKeeping = 16;
constexpr std::size_t kWorkOfLoadingAJob = 8;

/// The times at which blame may now fall differently.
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
    : books_{.store = store, .rules = rules, .cluster = std::move(cluster)},
      feed_(store, books_.cluster),
      listings_(store, books_.cluster),
      info_(info),
      detail_from_(kDetailFrom.get(store.view(), books_.cluster).value_or(kDistantPast)) {
  books_.feed_outages = feed_.outages();
  kFaults.scan(store.view(), kFaults.under(books_.cluster),
               [&](Name, Time, Name, Name, const Fault& fault) {
                 books_.faults.insert(fault);
                 note_if_fatal(fault, books_.counters);
               });
  kAttemptsByEnd.scan(store.view(), kAttemptsByEnd.under(books_.cluster, kDistantFuture),
                      [&](Time, Name running, AttemptIndex, Time) {
                        open_attempts_ += job(running).open_weight();
                      });
}

std::size_t ClusterFold::add(Event&& event) {
  has_news_ = true;
  if (auto* const message = std::get_if<JobMessage>(&event.body);
      message != nullptr && message->event.step == goodput::kInferredStep) {
    // Only a rebuild adds these, and they are no word from the feed.
    return 1 + job_to_fold(message->job).add(std::move(message->event));
  }
  feed_.add(event);
  const Time time = time_of(event);
  std::optional<Time>& last = info_.last_event[feed_of(event)];
  last = std::max(last.value_or(time), time);
  info_.first_time = std::min(info_.first_time, time);
  return std::visit([&](auto& body) { return this->add(std::move(body)); }, event.body);
}

std::size_t ClusterFold::add(JobMessage&& message) {
  const JobEvent& event = message.event;
  if (event.type == JobEventType::kEnded) {
    info_.first_time = std::min({info_.first_time, event.started.value_or(event.time),
                                 event.submitted.value_or(event.time)});
  }
  const std::size_t jobs_before = jobs_.size();
  JobFold& owner = job_to_fold(message.job);
  listings_.add(message.job, event, owner.unsettled_until());
  const std::size_t rows = owner.add(std::move(message.event));
  return rows + (jobs_.size() > jobs_before ? kWorkOfLoadingAJob : 1);
}

std::size_t ClusterFold::add(NodeEvent&& event) {
  const std::string& node = event.node.empty() ? event.pod : event.node;
  if (event.time < detail_from_) {
    kNodesThinnedUntil.erase(books_.store, books_.cluster, node);
  }
  auto& events = node_events_[node];
  events.push_back(std::move(event));
  return 1;
}

std::size_t ClusterFold::add(PowerMessage&& message) {
  if (message.reading.time < detail_from_) {
    kBoardsThinnedUntil.erase(books_.store, books_.cluster, message.board);
  }
  power_readings_[message.board].push_back(message.reading);
  if (!message.parent.empty()) {
    auto& latest = stated_parents_.try_emplace(message.board, kDistantPast, "").first->second;
    latest = std::max(latest, {message.reading.time, std::move(message.parent)});
  }
  return 1;
}

std::size_t ClusterFold::add(InferenceSample&& sample) {
  add_inference_sample(books_.store, books_.cluster, std::move(sample));
  return 1;
}

std::size_t ClusterFold::add(const JobList& list) {
  listings_.add(list);
  return 1 + list.jobs.size();
}

JobFold& ClusterFold::job(std::string_view name) {
  if (const auto known = jobs_.find(name); known != jobs_.end()) {
    return *known->second;
  }
  auto loaded = std::make_unique<JobFold>(name, books_);
  if (const std::optional sightings = listings_.stored(name)) {
    loaded->note(*sightings);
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
  if (!std::exchange(has_news_, false)) {
    return;
  }
  // Faults decide blame, and jobs' own resumes decide their runs' cuts, hence this order.
  fold_nodes();
  fold_feed();
  // In order of key, the store's trees stay in cache from one job to the next.
  std::ranges::sort(touched_jobs_, {}, &JobFold::job);
  for (JobFold* const touched : touched_jobs_) {
    open_attempts_ -= touched->open_weight();
    touched->fold(books_);
    open_attempts_ += touched->open_weight();
  }
  fold_listings();
  for (const std::string& run : std::exchange(books_.changed_runs, {})) {
    fold_run(run);
  }
  release_touched_jobs();
  books_.totals.flush(books_.store, books_.cluster);

  for (auto& [board, readings] : std::exchange(power_readings_, {})) {
    add_power_readings(books_.store, books_.cluster, board, std::move(readings));
  }
  for (const auto& [board, stated] : std::exchange(stated_parents_, {})) {
    if (kBoardParents.get(books_.store.view(), books_.cluster, board) < stated) {
      kBoardParents.put(books_.store, books_.cluster, board, stated);
    }
  }
  kClusters.put(books_.store, kNoCluster, books_.cluster, info_);
  notify(observer.finished, books_.finished_samples);
  notify(observer.running, books_.running_samples);
}

void ClusterFold::fold_nodes() {
  for (auto& [node, events] : std::exchange(node_events_, {})) {
    apply(node,
          add_node_events(books_.store, books_.cluster, node, std::move(events), books_.rules));
  }
}

void ClusterFold::apply(std::string_view node, const FaultChanges& changes) {
  for (const Fault& fault : changes.removed) {
    books_.faults.erase(fault);
  }
  for (const Fault& fault : changes.added) {
    books_.faults.insert(fault);
  }
  count_new_faults(changes, books_.counters);
  if (const TimeRange changed = blame_changed_by(changes); !changed.empty()) {
    for (const std::string& name : names_in_attempts(books_.store.view(), books_.cluster, node)) {
      judge_attempts_on(name, changed);
    }
  }
}

void ClusterFold::erase_node(const std::string& node) {
  has_news_ = true;
  apply(node, state::erase_node(books_.store, books_.cluster, node));
}

void ClusterFold::erase_job(std::string_view name) {
  has_news_ = true;
  JobFold& erased = job(name);
  open_attempts_ -= erased.open_weight();
  erased.erase(books_);
  jobs_.erase(jobs_.find(name));
}

bool ClusterFold::forget_emptied_feeds() {
  const auto forget = [&](Feed feed, const auto& table) {
    if (!has_rows(books_.store.view(), table.under(books_.cluster))) {
      info_.last_event[feed].reset();
    }
  };
  forget(Feed::kJobs, kJobHeads);
  forget(Feed::kFaults, kNodeEvents);
  kClusters.put(books_.store, kNoCluster, books_.cluster, info_);
  return info_.last_time() == kDistantPast;
}

void ClusterFold::judge_attempts_on(std::string_view node, TimeRange changed) {
  const Time earliest_end = changed.from - books_.rules.blame_after_stop;
  kAttemptsByNode.scan(books_.store.view(),
                       kAttemptsByNode.starting_at(earliest_end, books_.cluster, node),
                       [&](Name, Time, Name name, AttemptIndex attempt, const NodeUse& use) {
                         if (use.attempt_start < changed.to) {
                           job_to_fold(name).judge_again_from(static_cast<std::size_t>(attempt));
                         }
                       });
}

void ClusterFold::fold_feed() {
  const TimeRange changed = feed_.fold();
  info_.silence = feed_.silence(info_.last_time());
  if (changed.empty()) {
    return;
  }
  books_.feed_outages = feed_.outages();
  kAttemptsByEnd.scan(books_.store.view(), kAttemptsByEnd.starting_at(changed.from, books_.cluster),
                      [&](Time, Name name, AttemptIndex attempt, Time began) {
                        if (began < changed.to) {
                          job_to_fold(name).judge_again_from(static_cast<std::size_t>(attempt));
                        }
                      });
}

void ClusterFold::fold_listings() {
  listings_.fold([&](const std::string& name, const goodput::Sightings& before,
                     const goodput::Sightings& after) {
    if (before.inferred != after.inferred) {
      JobFold& revised = *touched_jobs_.emplace_back(&job(name));
      open_attempts_ -= revised.open_weight();
      revised.replace_inferred(before.inferred, after.inferred);
      revised.fold(books_);
      open_attempts_ += revised.open_weight();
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
      books_.store.view(), kAttemptsByRun.under(books_.cluster, run),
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
    touched_jobs_.emplace_back(&job(name))->cut_by_run(job_cuts, books_);
  }
}

std::optional<Time> ClusterFold::seal_over(const JobMessage& message) {
  if (message.event.time >= detail_from_ ||
      !books_.store.view().get(kJobSeals.key(books_.cluster, message.job))) {
    return std::nullopt;
  }
  return job(message.job).seal_over(message.event, books_);
}

std::size_t ClusterFold::presume_ended(Time time, std::size_t most) {
  for (auto each = jobs_.begin(); each != jobs_.end() && touched_jobs_.size() < most; ++each) {
    JobFold& open = *each->second;
    if (open.running() && open.running()->silent_from(books_.rules) < time) {
      open_attempts_ -= open.open_weight();
      touched_jobs_.emplace_back(&open)->presume_ended(books_);
    }
  }
  const std::size_t ended = touched_jobs_.size();
  has_news_ |= ended > 0;
  release_touched_jobs();
  return ended;
}

void ClusterFold::book_sealed(std::string_view job) {
  has_news_ = true;
  job_to_fold(job).judge_again_from(0);
}

std::size_t ClusterFold::sweep(Duration retention, Time now, std::size_t budget) {
  // Going by the newest event too means that a clock which jumps ahead seals nothing.
  const Time horizon = floor_to(std::min(now, info_.last_time()) - retention, kDay);
  if (horizon > info_.first_time && sweep_.aim_at(horizon) && horizon > detail_from_) {
    detail_from_ = horizon;
    feed_.seal(horizon);
    kDetailFrom.put(books_.store, books_.cluster, horizon);
  }
  const auto seal_job = [this](Name name, Time before) {
    return touched_jobs_.emplace_back(&job(name))->seal(before, books_);
  };
  std::size_t facts = 0;
  while (sweep_.is_under_way() && facts < budget) {
    facts += sweep_.step(books_.store, books_.cluster, seal_job);
  }
  release_touched_jobs();
  books_.totals.flush(books_.store, books_.cluster);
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
  ClusterSnapshot snapshot{.info = info_, .counters = books_.counters};
  snapshot.running.reserve(jobs_.size());
  for (const auto& [name, each] : jobs_) {
    if (each->running()) {
      snapshot.running.push_back(each->running());
    }
  }
  return snapshot;
}

}  // namespace fleetpulse::state
