#include "models/goodput/attempt_reader.h"

#include <algorithm>
#include <ranges>
#include <type_traits>
#include <utility>

#include "models/goodput/unreported.h"

namespace fleetpulse::goodput {
namespace {

/// The first report includes warm-up, which a median of three leaves out.
constexpr std::size_t kReportsForThroughput = 3;
constexpr double kLongestWindowS = 1e9;
/// Training counts as finished at a progress past this share of `total_steps`, if the next progress
/// would be beyond the total.
constexpr double kNearlyDoneShare = 0.95;

/// How much of a window the attempt spent degraded, or with another count of GPUs than its last.
double seconds_not_at_size(const Attempt& attempt, Time from, Time to) {
  // A pod group's size is its peak, whatever has become of its pods since.
  const bool was_resized = !attempt.is_of_pods && attempt.sizes.size() > 1;
  const Time resized = was_resized ? std::clamp(attempt.sizes.back().from, from, to) : from;
  Duration total = resized - from;
  for (auto stop = attempt.stops.rbegin(); stop != attempt.stops.rend() && stop->until > resized;
       ++stop) {
    total += std::max(std::min(stop->until, to) - std::max(stop->time, resized), Duration::zero());
  }
  return to_seconds(total);
}

/// Records a value that holds from `time` on, and returns whether it is new. The first value that
/// an attempt states replaces the inherited one, from the start.
template <class Entry, class Value>
bool hold_from(Time time, const Value& value, Value Entry::* field, std::vector<Entry>& entries,
               bool& stated_before) {
  const bool reaches_back = !std::exchange(stated_before, true);
  if (entries.back().*field == value) {
    return false;
  }
  if (!reaches_back && entries.back().from < time) {
    entries.push_back({.from = time});
  }
  entries.back().*field = value;
  return true;
}

/// Like `overlay`, but leaves out the nodes, and says whether anything changed.
bool update(Descriptors& known, const Descriptors& stated) {
  bool changed = false;
  const auto set = [&](auto& into, const auto& value) {
    if (into != value) {
      into = value;
      changed = true;
    }
  };
  for_each_descriptor([&]<class Value>(std::string_view, Value Descriptors::* field) {
    if constexpr (std::is_same_v<Value, Features>) {
      for (const auto& [name, value] : stated.features) {
        changed |= known.features.try_emplace(name, value).second;
        set(known.features[name], value);
      }
    } else if constexpr (!std::is_same_v<Value, decltype(Descriptors::nodes)>) {
      if (is_present(stated.*field)) {
        set(known.*field, stated.*field);
      }
    }
  });
  return changed;
}

/// An attempt that completed at `final_step` shows how long one training is. A resume from 0 after
/// that many steps began another training, and is not counted as a restart.
void find_finished_trainings(Attempt& attempt, std::int64_t final_step) {
  for (Stretch& stretch : attempt.stretches | std::views::drop(1)) {
    if (stretch.is_new_training || stretch.first_step > 0 || final_step == 0 ||
        stretch.step_before < final_step) {
      continue;
    }
    std::vector<Stop>& stops = attempt.stops;
    const auto restart =
        std::find_if(std::ranges::lower_bound(stops, stretch.from, {}, &Stop::until), stops.end(),
                     [](const Stop& stop) { return stop.kind == StopKind::kRestart; });
    if (!restart->failure) {
      stretch.is_new_training = true;
      stops.erase(restart);
    }
  }
}

}  // namespace

AttemptReader AttemptReader::begin(Time start, Descriptors inherits) {
  AttemptReader reader{.attempt = {.start = start}, .slicer = {start}, .last_event = start};
  reader.attempt.sizes.push_back({start, inherits.gpus.value_or(0)});
  reader.attempt.placements.push_back({start, std::exchange(inherits.nodes, {})});
  reader.attempt.descriptors = std::move(inherits);
  return reader;
}

bool AttemptReader::describe(Time time, const Descriptors& stated) {
  if (attempt.is_of_pods && (stated.gpus || !stated.nodes.empty() || !stated.gpu_indices.empty())) {
    Descriptors rest = stated;
    rest.gpus.reset();
    rest.gpu_indices.clear();
    return update(attempt.descriptors, rest);
  }
  bool changed = update(attempt.descriptors, stated);
  if (stated.gpus) {
    const std::size_t sizes_before = attempt.sizes.size();
    changed |= hold_from(time, *stated.gpus, &Size::gpus, attempt.sizes, stated_gpus);
    if (attempt.sizes.size() > sizes_before) {
      reported_throughput = {};
    }
  }
  if (!stated.nodes.empty()) {
    changed |= hold_from(time, stated.nodes, &Placement::nodes, attempt.placements, stated_nodes);
  }
  return changed;
}

void AttemptReader::resize_to_pods(Time time, double gpus) {
  if (!std::exchange(attempt.is_of_pods, true)) {
    attempt.descriptors.gpus = 0;
    attempt.placements = {{.from = attempt.start}};
  }
  hold_from(time, gpus, &Size::gpus, attempt.sizes, stated_gpus);
  attempt.descriptors.gpus = std::max(*attempt.descriptors.gpus, gpus);
}

void AttemptReader::add_pod_node(const std::string& node) {
  std::vector<std::string>& nodes = attempt.placements.back().nodes;
  const auto place = std::ranges::lower_bound(nodes, node);
  if (!node.empty() && (place == nodes.end() || *place != node)) {
    nodes.insert(place, node);
  }
}

bool AttemptReader::read_trainer_event(const JobEvent& event, Time time, const Rules& rules) {
  const StepReport report{time, event.step};
  if (event.type == JobEventType::kResumed) {
    const bool resized = assume_gpus(event.world_size);
    return read_resume(report, rules) || resized;
  }
  if (event.type == JobEventType::kError) {
    (failure ? *failure : failure.emplace()).add(event);
    return false;
  }
  if (event.type == JobEventType::kProgress) {
    if (is_from_trailing_rank(report, rules) || (attempt.has_marks() && event.step == last_step)) {
      return false;
    }
    if (event.throughput > 0) {
      reported_throughput.add(*event.throughput);
    }
    if (!is_rollback(event.step)) {
      failure.reset();  // Training went on, so the errors so far did not stop it.
    }
    return read_progress(report, rules);
  }

  const Span span{event.type, std::max(time - event.duration, attempt.start), time, event.gpus_down,
                  event.node};
  slicer.spans.push_back(span);
  if (event.type == JobEventType::kDegraded) {
    add_degraded_stop(span);
    return true;
  }
  if (event.type != JobEventType::kCheckpoint) {
    return false;
  }
  bool changed = false;
  if (!attempt.has_marks() || event.step > last_step) {
    is_from_trailing_rank(report,
                          rules);  // Ranks that trail the checkpoint do not start a new count.
    changed = read_progress({std::max(span.from, slicer.last_mark()), event.step}, rules);
  }
  saved_step = std::max(saved_step, event.step);
  return changed;
}

bool AttemptReader::read_resume(StepReport resume, const Rules& rules) {
  const std::optional<StepReport> previous = std::exchange(last_resume, resume);
  if (previous && previous->step == resume.step &&
      resume.time - previous->time <= rules.rank_window) {
    return false;
  }
  recent_steps.clear();
  std::optional<Failure> cause = std::exchange(failure, {});
  if (!attempt.has_marks()) {
    add_first_mark(resume, /*is_progress=*/false, rules);
    return true;
  }
  const bool is_new_training = (!cause || reached_total) && has_finished_before(resume.step);
  if (!is_new_training) {
    attempt.stops.push_back({StopKind::kRestart, resume.time, resume.time,
                             slicer.last_progress_by(resume.time), "", cause});
  }
  attempt.stretches.push_back({resume.time, resume.step, {}, last_step, is_new_training});
  attempt.step_rose |= resume.step > last_step;
  slicer.waiting.push_back(is_new_training
                               ? Interval{resume.time, Part::kStartup}
                               : Interval{resume.time, Part::kRestart, last_step, resume.step});
  last_step = saved_step = resume.step;
  reached_total.reset();
  return true;
}

/// Until an event states the attempt's GPUs, assume one for each rank.
bool AttemptReader::assume_gpus(double world_size) {
  if (stated_gpus || attempt.descriptors.gpus || world_size <= attempt.sizes.back().gpus) {
    return false;
  }
  attempt.sizes.back().gpus = world_size;
  return true;
}

/// Whether a resume at `resumed_step` follows a training that had run its course.
bool AttemptReader::has_finished_before(std::int64_t resumed_step) const {
  const bool is_all_saved = attempt.has_marks() && saved_step >= last_step &&
                            last_step > attempt.stretches.back().first_step;
  // After a crash, training would go on from that checkpoint, and not from 0.
  return reached_total ? *reached_total && (resumed_step == 0 || is_all_saved)
                       : resumed_step == 0 && is_all_saved;
}

/// Whether a progress at `step` shows a restart whose resume was not reported: `step` is about the
/// first due after the last checkpoint, and too high for a counter that began again from 0.
bool AttemptReader::is_rollback(std::int64_t step) const {
  return step < last_step && step > saved_step && step - saved_step <= 2 * last_rise &&
         saved_step > 2 * last_rise;
}

/// Notes whether training is finished at `step`, the progress after the one at `last_step`.
void AttemptReader::note_total(std::int64_t step) {
  if (const auto& total = attempt.descriptors.total_steps; total > 0) {
    const auto done = static_cast<double>(step);
    const double next = 2 * done - static_cast<double>(last_step);
    reached_total = done >= *total || (done >= kNearlyDoneShare * *total && next > *total);
  }
}

bool AttemptReader::read_progress(StepReport progress, const Rules& rules) {
  if (!attempt.has_marks()) {
    add_first_mark(progress, /*is_progress=*/true, rules);
    note_total(progress.step);
    return true;
  }
  if (is_rollback(progress.step)) {
    return read_resume(progress, rules);
  }
  const bool recounts = progress.step < last_step;
  if (recounts) {
    attempt.stretches.back().last_recount = slicer.last_mark();
    last_step = saved_step = 0;
  }
  slicer.waiting.push_back({progress.time, Part::kTraining, last_step, progress.step, true});
  const bool first_rise = progress.step > last_step && !std::exchange(attempt.step_rose, true);
  last_rise = progress.step - last_step;
  note_total(progress.step);
  last_step = progress.step;
  return recounts || first_rise;
}

void AttemptReader::add_first_mark(StepReport mark, bool is_progress, const Rules& rules) {
  const bool is_new_training = !is_progress && has_finished_before(mark.step);
  attempt.stretches.push_back({mark.time, mark.step, {}, inherited_step, is_new_training});
  // A resume says that training begins now. A progress may follow steps that nobody reported.
  const std::int64_t from_step = is_progress ? std::min(inherited_step, mark.step) : mark.step;
  slicer.waiting.push_back({mark.time, Part::kStartup, from_step, mark.step, is_progress});
  attempt.began_unreported =
      hides_training(mark.time - attempt.start, mark.step - from_step, std::nullopt, rules);
  last_step = saved_step = mark.step;
  reached_total.reset();
}

/// Whether reports stopped before training did, in an attempt that completed after `tail`.
bool AttemptReader::trained_on_unreported(Duration tail, const Rules& rules) const {
  const double steps_left =
      attempt.descriptors.total_steps.value_or(0) - static_cast<double>(last_step);
  return tail > kLongestOverhead ||
         hides_training(tail, static_cast<std::int64_t>(steps_left), slicer.pace(), rules);
}

/// Records `progress`, and returns whether its step was already reached within the rank window.
bool AttemptReader::is_from_trailing_rank(StepReport progress, const Rules& rules) {
  recent_steps.erase(recent_steps.begin(),
                     std::ranges::lower_bound(recent_steps, progress.time - rules.rank_window, {},
                                              &StepReport::time));
  const bool trails = !recent_steps.empty() && progress.step <= recent_steps.front().step;
  while (!recent_steps.empty() && recent_steps.back().step <= progress.step) {
    recent_steps.pop_back();
  }
  recent_steps.push_back(progress);
  return trails;
}

void AttemptReader::add_degraded_stop(const Span& span) {
  Stop stop{StopKind::kDegraded, span.from, span.to, slicer.last_progress_by(span.from), span.node};
  std::vector<Stop>& stops = attempt.stops;
  const auto overlapping = std::ranges::upper_bound(stops, span.from, {}, &Stop::until);
  const auto joins = [&](const Stop& other) {
    return other.kind == StopKind::kDegraded && other.node == span.node;
  };
  if (const auto first = std::find_if(overlapping, stops.end(), joins);
      first != stops.end() && first->time < stop.time) {
    stop.time = first->time;
    stop.last_progress = first->last_progress;
  }
  stops.erase(std::remove_if(overlapping, stops.end(), joins), stops.end());
  stops.push_back(std::move(stop));
}

void AttemptReader::end(const JobEvent& event) {
  if (event.descriptors) {
    if (event.revision > 0) {
      // A corrected end replaces the attempt's last size and nodes, whichever event stated them.
      stated_gpus &= !event.descriptors->gpus;
      stated_nodes &= event.descriptors->nodes.empty();
    }
    describe(event.time, *event.descriptors);
  }
  attempt.end = Ending{.stop = {StopKind::kEnd, event.time, event.time, std::nullopt, event.node},
                       .state = event.state,
                       .reason = event.reason,
                       .throughput = event.throughput > 0 ? event.throughput : std::nullopt,
                       .gpu_watts = event.gpu_watts > 0 ? event.gpu_watts : std::nullopt};
  last_event = event.time;
  early_end.reset();
}

std::optional<double> AttemptReader::throughput() const {
  if (attempt.end && attempt.end->throughput) {
    return attempt.end->throughput;
  }
  const std::optional<double> reported = reported_throughput.median(kReportsForThroughput);
  const std::optional<double> pace = slicer.pace();
  if (!pace) {
    return reported;
  }
  // A median of the latest reports is the steady rate only if most of them were undisturbed.
  const RecentValues& series = reported ? reported_throughput : slicer.seconds_per_step;
  const double window_s = *pace * static_cast<double>(slicer.last_interval_steps) *
                          static_cast<double>(std::min(series.added, series.values.size()));
  const Time until = reported ? slicer.last_mark() : slicer.sliced_until;
  const double seconds_disturbed = seconds_not_at_size(
      attempt, until - from_seconds(std::min(window_s, kLongestWindowS)), until);
  if (2 * seconds_disturbed >= window_s) {
    return std::nullopt;
  }
  return reported ? reported : throughput_at(1 / *pace, attempt.descriptors);
}

Attempt AttemptReader::summary(bool job_has_checkpointed, const Rules& rules) const {
  Attempt result = attempt;
  if (!result.end) {
    return result;
  }
  Ending& ending = *result.end;
  // Ranks that are stopped on purpose log errors too, as their peers go.
  if (failure && !result.completed() && !result.stopped_as_planned()) {
    ending.stop.failure = failure;
    ending.reason = failure->reason() + (ending.reason.empty() ? "" : "; " + ending.reason);
  }
  ending.throughput = throughput();
  if (!result.has_marks()) {
    ending.tail = {{result.start, ending.stop.time, Part::kTail}};
    return result;
  }

  Tail tail = slicer.tail(ending.stop.time, rules);
  const bool is_long = tail.working_time > rules.long_tail;
  ending.stop.last_progress = slicer.last_sliced_progress;
  ending.hung = is_long && tail.stalled;
  ending.tail_is_unexplained = is_long && !slicer.has_pace();
  if (result.completed()) {
    ending.tail_is_unexplained |= trained_on_unreported(tail.working_time, rules);
    find_finished_trainings(result, last_step);
  }
  ending.tail = not_training(std::move(tail.slices));
  if (job_has_checkpointed) {
    ending.saved_step = saved_step;
  }
  return result;
}

}  // namespace fleetpulse::goodput
