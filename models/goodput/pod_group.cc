#include "models/goodput/pod_group.h"

#include <ranges>
#include <set>
#include <utility>
#include <vector>

namespace fleetpulse::goodput {
namespace {

/// When one rank dies, its peers may hang until NCCL's watchdog ends them, by default in 10
/// minutes.
constexpr Duration kMaxFailureSpread = 15 * kMinute;

auto of_type(std::span<const JobEvent> events, JobEventType type) {
  return events | std::views::filter([type](const JobEvent& event) { return event.type == type; });
}

double gpus_of(const JobEvent& event) {
  return event.descriptors ? event.descriptors->gpus.value_or(0) : 0;
}

GpuMask indices_of(const JobEvent& pod) {
  const std::string_view text = pod.descriptors ? pod.descriptors->gpu_indices : std::string_view{};
  const GpuIndices indices = parse_gpu_indices(text).value_or(GpuIndices{});
  return indices.size() == 1 ? indices.begin()->second : 0;
}

void note_failure(std::optional<JobEvent>& first, const JobEvent& end) {
  if (end.state == EndState::kCompleted) {
    return;
  }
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

/// Whether a pod that fails at `time`, and leaves `others` running, is a new interruption.
bool fails_by_itself(const std::optional<PodGroup::Pod>& pod, Time time, std::size_t others) {
  return pod && (pod->shares_failure_until < time || others == 0);
}

/// Leaves out the pods of any restart but the group's latest.
void add_started_pods(std::span<const JobEvent* const> starts, PodGroup& group) {
  for (const JobEvent* start : starts) {
    const PodGroup::Pod pod{start->node, gpus_of(*start), {}, indices_of(*start)};
    if (start->step == group.restart && group.running.emplace(start->pod, pod).second) {
      group.gpus += pod.gpus;
    }
  }
}

}  // namespace

PodGroup::Change PodGroup::read(std::span<const JobEvent> events) {
  const bool was_running = !running.empty();
  std::set<std::string_view> never_ran;
  for (const JobEvent& end : of_type(events, JobEventType::kPodEnded)) {
    const std::optional<Pod> pod = remove(end.pod);
    if (!pod) {
      never_ran.insert(end.pod);
    } else if (fails_by_itself(pod, end.time, running.size())) {
      note_failure(first_failure, end);
    }
  }

  Change change;
  std::vector<const JobEvent*> starts;
  for (const JobEvent& start : of_type(events, JobEventType::kPodStarted)) {
    if (never_ran.contains(start.pod) || (start.step < restart && !running.empty())) {
      continue;
    }
    if (start.step > restart && !running.empty()) {
      change.is_end_inferred = true;
      running.clear();
      gpus = 0;
    }
    const std::optional<Pod> earlier = remove(start.pod);
    if (change.is_end_inferred || fails_by_itself(earlier, start.time, running.size())) {
      first_failure = first_failure.value_or(JobEvent{.type = JobEventType::kEnded});
    }
    restart = start.step;
    starts.push_back(&start);
  }

  if (was_running && (running.empty() || (first_failure && !starts.empty()))) {
    change.end =
        std::exchange(first_failure, {})
            .value_or(JobEvent{.type = JobEventType::kEnded, .state = EndState::kCompleted});
    change.end->time = events.front().time;
    for (auto& [name, pod] : running) {
      pod.shares_failure_until = change.end->time + kMaxFailureSpread;
    }
  }
  change.starts = !starts.empty() && (!was_running || change.end);
  add_started_pods(starts, *this);
  return change;
}

std::optional<PodGroup::Pod> PodGroup::remove(const std::string& pod) {
  auto removed = running.extract(pod);
  if (!removed) {
    return std::nullopt;
  }
  gpus = running.empty() ? 0 : gpus - removed.mapped().gpus;
  return std::move(removed.mapped());
}

void PodGroup::follow_waiting(std::span<const JobEvent> events, bool is_new_wait) {
  if (is_new_wait) {
    waiting.clear();
    waiting_gpus = 0;
  }
  for (const JobEvent& event : of_type(events, JobEventType::kSubmitted)) {
    if (!event.pod.empty() && waiting.emplace(event.pod, gpus_of(event)).second) {
      waiting_gpus += gpus_of(event);
    }
  }
  for (const JobEvent& event : events) {
    const bool ends_wait =
        event.type == JobEventType::kPodStarted || event.type == JobEventType::kPodEnded;
    if (const auto pod = ends_wait ? waiting.find(event.pod) : waiting.end();
        pod != waiting.end()) {
      waiting_gpus = waiting.size() == 1 ? 0 : waiting_gpus - pod->second;
      waiting.erase(pod);
    }
  }
}

}  // namespace fleetpulse::goodput
