#include "models/goodput/listings.h"

#include <algorithm>
#include <charconv>
#include <limits>
#include <ranges>
#include <set>
#include <tuple>
#include <utility>

namespace fleetpulse::goodput {
namespace {

using enum JobEventType;

/// An inferred end comes this long after what it ends, since an end at the same instant comes
/// first.
constexpr Duration kTick{1};
/// Kubernetes' tokens for the next page expire after this.
constexpr Duration kLongestPaging = 5 * kMinute;
/// A watch repeats its pods whenever it restarts, which the API server forces within an hour.
constexpr Duration kLongestUnlistedPod = 2 * kHour;
/// Puts a listing before those of any real list of the same time.
constexpr std::int64_t kEntriesOfNoList = std::numeric_limits<std::int32_t>::max();
/// The scheduler in an excerpt of a listing that an event has closed. No list can miss its job.
constexpr std::string_view kClosedListing = "(closed)";

template <class Predicate>
bool any_term(std::string_view terms, Predicate is_wanted) {
  return std::ranges::any_of(terms | std::views::split(','), [&](auto term) {
    return is_wanted(std::string_view{term.begin(), term.end()});
  });
}

/// `part` is written 3/8.
bool is_in_part(std::string_view job, std::string_view part) {
  const std::size_t slash = std::min(part.find('/'), part.size());
  const auto number = [](std::string_view digits) {
    std::uint32_t value = 0;
    std::from_chars(digits.data(), digits.data() + digits.size(), value);
    return value;
  };
  const std::uint32_t count = number(part.substr(std::min(slash + 1, part.size())));
  return count > 0 && hash_of_job(job) % count == number(part.substr(0, slash));
}

bool meets(std::string_view term, std::string_view job, ListedState state,
           const LatestListing& listing) {
  const std::string_view key = term.substr(0, term.find('='));
  const std::string_view value = term.substr(std::min(key.size() + 1, term.size()));
  if (key == "part") {
    return is_in_part(job, value);
  }
  if (key == "state") {
    return value == name_of(state);
  }
  if (key == "namespace") {
    return job.substr(0, job.find('/')) == value;
  }
  return term == kCoversAll ||
         any_term(listing.filter, [&](std::string_view met) { return met == term; });
}

/// A pod list's labels, node and state are only guessed to be a filter, from the pods that it
/// holds. The guess is dropped for a pod that nothing has shown for hours.
bool is_outdated_guess(std::string_view term, Time listed, const LatestListing& listing) {
  return listing.scheduler == kKubernetesScheduler &&
         listed - listing.stamp.time > kLongestUnlistedPod && !term.starts_with("namespace=") &&
         !term.starts_with("part=");
}

void merge(LatestListing& into, LatestListing other) {
  if (std::tie(into.filtered_at, into.filter) < std::tie(other.filtered_at, other.filter)) {
    into.filtered_at = other.filtered_at;
    into.filter = std::move(other.filter);
  }
  if (std::tie(into.stamp, into.scheduler, into.reason, into.expected_start) <
      std::tie(other.stamp, other.scheduler, other.reason, other.expected_start)) {
    into.stamp = other.stamp;
    into.scheduler = std::move(other.scheduler);
    into.reason = std::move(other.reason);
    into.expected_start = other.expected_start;
  }
}

bool is_start(const JobEvent& event) {
  return event.type == kStarted || event.type == kPodStarted;
}

bool ends(const JobEvent& event, std::string_view pod) {
  return event.type == kEnded || (event.type == kPodEnded && event.pod == pod);
}

/// Ends a wait with a pod's end, which leaves the attempt alone if the job turns out to be running.
JobEvent end_of_wait(Time time) {
  return {.type = kPodEnded, .state = EndState::kCancelled, .time = time, .step = kInferredStep};
}

/// What a job's events say of one run that lists no longer hold, read from the latest backwards.
class UnlistedRun {
 public:
  UnlistedRun(const std::string& pod, Time seen) : pod_(pod), seen_(seen), last_sign_(seen) {}

  /// Returns whether earlier events still matter.
  bool read(const JobEvent& event) {
    has_events_ = true;
    if (ends(event, pod_)) {
      (event.time >= seen_ ? has_real_end_ : had_ended_) = true;
      return false;
    }
    if (event.time > seen_) {
      read_later(event);
      return true;
    }
    if (is_start(event) && event.pod == pod_) {
      start_ = event.time;
      return false;
    }
    return true;
  }

  bool has_real_end() const { return has_real_end_; }

  /// Until when a trainer's event could move the end.
  Time unsettled_until(const JobListings& job) const {
    return had_ended_ || is_outlived(job) ? kDistantPast : next_start_;
  }

  /// The run is taken to have ended when it was last seen or heard from.
  std::optional<JobEvent> end(const JobListings& job) const {
    const Time last = is_outlived(job) ? seen_ : last_sign_;
    if (has_real_end_ || had_ended_ || !has_events_) {
      return std::nullopt;
    }
    return JobEvent{.type = pod_.empty() ? kEnded : kPodEnded,
                    .state = EndState::kCancelled,
                    .time = start_ ? std::max(last, *start_ + kTick) : last,
                    .step = kInferredStep,
                    .reason = std::string{kUnlistedReason},
                    .pod = pod_};
  }

 private:
  void read_later(const JobEvent& event) {
    if (!is_scheduler_event(event.type)) {
      last_sign_ = std::max(last_sign_, event.time);
    } else if (event.type == kPodEnded) {
      ended_later_.insert(event.pod);
    } else {
      next_start_ = event.time;
      last_sign_ = seen_;
      started_later_.insert(event.pod);
    }
  }

  /// Whether another of the job's pods ran on, so that the trainer's events say nothing of this
  /// pod.
  bool is_outlived(const JobListings& job) const {
    const auto ran_beside = [&](const std::string& pod) { return !started_later_.contains(pod); };
    return !pod_.empty() && (std::ranges::any_of(ended_later_, ran_beside) ||
                             std::ranges::any_of(job.running, [&](const auto& other) {
                               return other.second.stamp.time > seen_ && ran_beside(other.first);
                             }));
  }

  const std::string& pod_;
  Time seen_;
  Time last_sign_;
  Time next_start_ = kDistantFuture;
  std::optional<Time> start_;
  bool has_events_ = false;
  bool has_real_end_ = false;
  bool had_ended_ = false;  // Before the listing, whose list was dated a little late.
  std::set<std::string> started_later_;
  std::set<std::string> ended_later_;
};

/// The submission whose wait was going on at `time`.
std::optional<JobEvent> wait_at(Time time, const JobListings::Walk& walk_back) {
  std::optional<JobEvent> latest;
  walk_back(time, [&](const JobEvent& event) {
    latest = event;
    return false;
  });
  return latest && latest->type == kSubmitted ? latest : std::nullopt;
}

void infer_runs(JobListings& job, std::string_view id, const CompleteLists& lists,
                const JobListings::Walk& walk_back) {
  std::vector<std::string> closed;
  for (const auto& [pod, listing] : job.running) {
    const std::optional missed_at = lists.missed(id, ListedState::kRunning, listing);
    if (!missed_at) {
      job.awaits_list = true;
      continue;
    }
    UnlistedRun run{pod, listing.stamp.time};
    walk_back(kDistantFuture, [&](const JobEvent& event) { return run.read(event); });
    if (run.has_real_end()) {
      closed.push_back(pod);
      continue;
    }
    job.unsettled_until = std::max(job.unsettled_until, run.unsettled_until(job));
    std::optional end = run.end(job);
    if (end && end->time > *missed_at + kTick) {
      job.awaits_list = true;  // The trainer has reported since that list.
    } else if (end) {
      job.inferred.push_back(*std::move(end));
    }
  }
  for (const std::string& pod : closed) {
    job.running.erase(pod);
  }
}

/// An end long past the time limit is read as a wrong clock, unless it says when it started. Where
/// lists saw the job run on, an empty pause at the last list shows that the end is real.
void infer_overtime(JobListings& job, const JobListings::Walk& walk_back) {
  job.unsettled_until = std::max(job.unsettled_until, job.last_running + kHour);
  bool ends_next = false;
  walk_back(kDistantFuture, [&](const JobEvent& event) {
    if (event.time >= job.last_running) {
      ends_next = event.type == kEnded && !event.started;
      return true;
    }
    if (ends_next && event.type != kEnded && job.last_running - event.time > kHour) {
      job.inferred.push_back(
          {.type = kPaused, .time = job.last_running - kTick, .step = kInferredStep});
    }
    return false;
  });
}

void infer_holds(JobListings& job, const JobListings::Walk& walk_back) {
  const std::optional first = wait_at(job.first_held, walk_back);
  const std::optional last = wait_at(job.last_held, walk_back);
  if (first) {
    job.inferred.push_back(end_of_wait(std::max(job.first_held, first->time + kTick)));
  }
  if (last && last->time > job.first_held) {
    const Time seen = job.last_waiting <= job.last_held ? job.last_waiting : last->time;
    job.inferred.push_back(end_of_wait(std::max(seen, last->time + kTick)));
  }
  // A job that is released with its old time of submission waits again from its last hold.
  const std::optional released = wait_at(job.last_waiting, walk_back);
  if (job.last_waiting > job.last_held && released && released->time <= job.last_held) {
    job.inferred.push_back({.type = kSubmitted,
                            .time = job.last_held + 2 * kTick,
                            .step = kInferredStep,
                            .descriptors = released->descriptors});
  }
}

void infer_wait(JobListings& job, const JobListings::Walk& walk_back) {
  const Time seen = job.waiting->stamp.time;
  bool went_on = false;
  walk_back(kDistantFuture, [&](const JobEvent& event) {
    went_on = event.time >= seen && event.type != kSubmitted;
    return !went_on && event.time >= seen;
  });
  if (went_on) {
    job.waiting.reset();
    return;
  }
  job.unsettled_until = kDistantFuture;
  if (const std::optional wait = wait_at(seen, walk_back); wait && job.last_held < seen) {
    job.inferred.push_back(end_of_wait(std::max(seen, wait->time + kTick)));
  }
}

}  // namespace

bool is_scheduler_event(JobEventType type) {
  return type == kSubmitted || type == kStarted || type == kEnded || type == kPodStarted ||
         type == kPodEnded;
}

ListStamp ListStamp::of(const JobList& list) {
  return {list.covers == kCoversPage ? list.time + kLongestPaging : list.time,
          list.excerpt_of.value_or(list.is_complete() ? std::ssize(list.jobs) : 0)};
}

std::strong_ordering ListStamp::operator<=>(const ListStamp& other) const {
  return std::tie(time, other.entries) <=> std::tie(other.time, entries);
}

bool CompleteLists::add(std::string_view scheduler, std::string_view covers, ListStamp stamp) {
  const auto known = std::ranges::find_if(lists_, [&](const List& list) {
    return list.scheduler == scheduler && list.covers == covers;
  });
  if (known != lists_.end()) {
    if (stamp <= known->stamp) {
      return false;
    }
    lists_.erase(known);
  }
  lists_.insert(std::ranges::lower_bound(lists_, stamp, std::greater{}, &List::stamp),
                {stamp, std::string{scheduler}, std::string{covers}});
  return true;
}

std::optional<Time> CompleteLists::missed(std::string_view job, ListedState state,
                                          const LatestListing& listing) const {
  for (const List& list : lists_) {
    const auto is_unmet = [&](std::string_view term) {
      return !meets(term, job, state, listing) &&
             !is_outdated_guess(term, list.stamp.time, listing);
    };
    if (list.stamp <= listing.stamp) {
      break;
    }
    if (list.scheduler == listing.scheduler && !any_term(list.covers, is_unmet)) {
      return list.stamp.time;
    }
  }
  return std::nullopt;
}

void JobListings::add(const JobList& list, const ListedJob& entry) {
  LatestListing listing{ListStamp::of(list), list.scheduler, entry.reason};
  listing.expected_start = entry.expected_start;
  if (list.is_complete() && list.covers != kCoversAll) {
    listing.filter = list.covers;
    listing.filtered_at = list.time;
  }
  switch (entry.state) {
    case ListedState::kRunning:
      merge(running[entry.pod], std::move(listing));
      last_running = std::max(last_running, list.time);
      break;
    case ListedState::kWaiting:
      merge(waiting ? *waiting : waiting.emplace(), std::move(listing));
      last_waiting = std::max(last_waiting, list.time);
      break;
    case ListedState::kHeld:
      first_held = std::min(first_held, list.time);
      last_held = std::max(last_held, list.time);
      break;
  }
}

void JobListings::add(const JobEvent& event) {
  if (!event.pod.empty() && event.type != kPodEnded) {
    merge(event.type == kPodStarted ? running[event.pod]
          : waiting                 ? *waiting
                                    : waiting.emplace(),
          {{event.time, kEntriesOfNoList}, std::string{kKubernetesScheduler}});
  }
  const auto is_closed = [&](const auto& run) { return run.second.stamp.time <= event.time; };
  if (event.type == kEnded) {
    std::erase_if(running, is_closed);
  } else if (const auto run = running.find(event.pod);
             event.type == kPodEnded && run != running.end() && is_closed(*run)) {
    running.erase(run);
  }
  if (event.type != kSubmitted && waiting && waiting->stamp.time <= event.time) {
    waiting.reset();
  }
}

std::vector<JobList> JobListings::excerpts(const std::string& job) const {
  std::vector<JobList> lists;
  const auto add_listing = [&](const LatestListing& listing, const ListedJob& entry, Time last) {
    if (!listing.filter.empty()) {
      lists.push_back(
          {listing.filtered_at, listing.scheduler, listing.filter, {entry}, kEntriesOfNoList});
    }
    if (const auto [time, entries] = listing.stamp; entries != kEntriesOfNoList) {
      const bool was_page = time > last;
      lists.push_back({was_page ? time - kLongestPaging : time,
                       listing.scheduler,
                       std::string{was_page ? kCoversPage : ""},
                       {entry},
                       entries});
    }
  };
  const auto add_time = [&](Time time, ListedState state) {
    const auto shows_it = [&](const JobList& list) {
      return list.time == time && list.jobs.front().state == state;
    };
    if (time != kDistantPast && time != kDistantFuture && std::ranges::none_of(lists, shows_it)) {
      lists.push_back({time, std::string{kClosedListing}, "", {{job, state}}, 0});
    }
  };
  for (const auto& [pod, listing] : running) {
    add_listing(listing, {job, ListedState::kRunning, pod, listing.reason}, last_running);
  }
  if (waiting) {
    add_listing(*waiting, {job, ListedState::kWaiting, "", waiting->reason}, last_waiting);
  }
  add_time(last_running, ListedState::kRunning);
  add_time(last_waiting, ListedState::kWaiting);
  add_time(first_held, ListedState::kHeld);
  add_time(last_held, ListedState::kHeld);
  return lists;
}

void JobListings::drop_ended(const Walk& walk_back) {
  walk_back(kDistantFuture, [&](const JobEvent& event) {
    if (event.type == kEnded && event.step != kInferredStep) {
      add(event);
    }
    return event.time >= last_running && !running.empty();
  });
}

void JobListings::infer(std::string_view job, const CompleteLists& lists, const Walk& walk_back) {
  const Walk walk_real = [&](Time from, const std::function<bool(const JobEvent&)>& visit) {
    walk_back(from, [&](const JobEvent& event) {
      return event.time > from || event.step == kInferredStep || visit(event);
    });
  };
  inferred.clear();
  unsettled_until = kDistantPast;
  awaits_list = false;
  infer_runs(*this, job, lists, walk_real);
  if (running.empty() && last_running != kDistantPast) {
    infer_overtime(*this, walk_real);
  }
  if (first_held <= last_held) {
    infer_holds(*this, walk_real);
    unsettled_until = std::max({unsettled_until, last_held + kTick, last_waiting + kTick});
  }
  if (waiting && lists.missed(job, ListedState::kWaiting, *waiting)) {
    infer_wait(*this, walk_real);
  } else if (waiting) {
    awaits_list = true;
  }
}

}  // namespace fleetpulse::goodput
