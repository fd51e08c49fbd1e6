#include "events/duplicates.h"

#include <algorithm>
#include <compare>

#include "events/error_details.h"

namespace fleetpulse {
namespace {

// Absent optionals, strings and lists all sort first, so the greater value is also the present one.
template <class Value>
void keep_greater(Value& into, const Value& other) {
  if (into < other) {
    into = other;
  }
}

void keep_greater(Features& into, const Features& other) {
  for (const auto& [name, value] : other) {
    keep_greater(into.try_emplace(name, value).first->second, value);
  }
}

template <class Enum>
void keep_greater_name(std::optional<Enum>& into, const std::optional<Enum>& other) {
  if (other && (!into || name_of(*into) < name_of(*other))) {
    into = other;
  }
}

template <class Record, class... Fields>
void keep_greater_fields(Record& into, const Record& other, Fields... fields) {
  (keep_greater(into.*fields, other.*fields), ...);
}

/// Slurm's REQUEUED without an exit code hides how the attempt ended, so any other report wins.
bool is_bare_requeue(const JobEvent& event) {
  return event.state == EndState::kCancelled && event.reason == "requeued";
}

void merge_outcome(JobEvent& into, const JobEvent& other) {
  into.state = std::min(into.state, other.state);
  // A reason stays with its error.
  const auto order = precedence(other.error, other.reason) <=> precedence(into.error, into.reason);
  if (std::is_lt(order) || (std::is_eq(order) && into.reason < other.reason)) {
    into.error = other.error;
    into.reason = other.reason;
  }
}

}  // namespace

void merge(Descriptors& into, const Descriptors& other) {
  for_each_descriptor(
      [&](std::string_view, auto field) { keep_greater(into.*field, other.*field); });
}

void merge(JobEvent& into, const JobEvent& other) {
  if (is_bare_requeue(into)) {
    into.state = other.state;
    into.error = other.error;
    into.reason = other.reason;
  } else if (!is_bare_requeue(other)) {
    merge_outcome(into, other);
  }
  keep_greater_fields(into, other, &JobEvent::time, &JobEvent::duration, &JobEvent::gpus_down,
                      &JobEvent::throughput, &JobEvent::gpu_util, &JobEvent::started,
                      &JobEvent::submitted, &JobEvent::node, &JobEvent::rank,
                      &JobEvent::world_size);
  if (!into.descriptors) {
    into.descriptors = other.descriptors;
  } else if (other.descriptors) {
    auto merged = std::make_shared<Descriptors>(*into.descriptors);
    merge(*merged, *other.descriptors);
    into.descriptors = std::move(merged);
  }
}

void merge(NodeEvent& into, const NodeEvent& other) {
  into.state = std::min(into.state, other.state);
  keep_greater_name(into.category, other.category);
  keep_greater_name(into.severity, other.severity);
  keep_greater_fields(into, other, &NodeEvent::message, &NodeEvent::hardware, &NodeEvent::rack,
                      &NodeEvent::reason, &NodeEvent::gpus, &NodeEvent::driver,
                      &NodeEvent::firmware, &NodeEvent::full_name, &NodeEvent::pod,
                      &NodeEvent::duration, &NodeEvent::recovery_action);
}

void merge(PowerReading& into, const PowerReading& other) {
  keep_greater_fields(into, other, &PowerReading::watts, &PowerReading::limit_watts,
                      &PowerReading::gpus);
}

void merge(InferenceSample& into, const InferenceSample& other) {
  merge(into.serving, other.serving);
  keep_greater_fields(into, other, &InferenceSample::prompt_tokens, &InferenceSample::output_tokens,
                      &InferenceSample::ttft_s, &InferenceSample::tpot_s,
                      &InferenceSample::latency_s);
}

}  // namespace fleetpulse
