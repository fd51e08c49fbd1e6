#include "models/goodput/pod_group.h"

#include <ranges>
#include <set>
#include <utility>
#include <vector>

namespace fleetpulse::goodput {
namespace {

auto of_type(std::span<const JobEvent> events, JobEventType type) {
  return events | std::views::filter([type](const JobEvent& event) { return event.type == type; });
}

double gpus_of(const JobEvent& start) {
  return start.descriptors ? start.descriptors->gpus.value_or(0) : 0;
}

void note_failure(std::optional<JobEvent>& first, const JobEvent& end) {
  // A pod that is cancelled in the very second that another fails is being cleared away.
  const auto rank = [](EndState state) { return std::pair{state == EndState::kCancelled, state}; };
  if (!first || (first->time == end.time && rank(end.state) < rank(first->state))) {
    first = JobEvent{.type = JobEventType::kEnded,
                     .state = end.state,
                     .time = end.time,
                     .node = end.state == EndState::kNodeFail ? end.node : "",
                     .reason = end.reason};
  }
}

}  // namespace

PodGroup::News PodGroup::read(std::span<const JobEvent> events) {
  const bool was_running = !running.empty();
  std::set<std::string_view> never_ran;
  for (const JobEvent& end : of_type(events, JobEventType::kPodEnded)) {
    if (!remove(end.pod)) {
      never_ran.insert(end.pod);
    } else if (end.state != EndState::kCompleted) {
      note_failure(first_failure, end);
    }
  }

  News news;
  std::vector<const JobEvent*> starts;
  for (const JobEvent& start : of_type(events, JobEventType::kPodStarted)) {
    if (never_ran.contains(start.pod) || (start.step < restart && !running.empty())) {
      continue;
    }
    if (start.step > restart && !running.empty()) {
      news.was_not_seen = true;
      running.clear();
      gpus = 0;
    }
    if (news.was_not_seen || remove(start.pod)) {
      first_failure = first_failure.value_or(JobEvent{.type = JobEventType::kEnded});
    }
    restart = start.step;
    starts.push_back(&start);
  }

  if (was_running && (running.empty() || (first_failure && !starts.empty()))) {
    news.end = std::exchange(first_failure, {})
                   .value_or(JobEvent{.type = JobEventType::kEnded, .state = EndState::kCompleted});
    news.end->time = events.front().time;
  }
  news.starts = !starts.empty() && (!was_running || news.end);
  for (const JobEvent* start : starts) {
    const Pod pod{start->node, gpus_of(*start)};
    if (start->step == restart && running.emplace(start->pod, pod).second) {
      gpus += pod.gpus;
    }
  }
  return news;
}

bool PodGroup::remove(const std::string& pod) {
  const auto removed = running.extract(pod);
  if (removed) {
    gpus = running.empty() ? 0 : gpus - removed.mapped().gpus;
  }
  return !removed.empty();
}

}  // namespace fleetpulse::goodput
