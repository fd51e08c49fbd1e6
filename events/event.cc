#include "events/event.h"

#include <memory>
#include <tuple>

namespace fleetpulse {
namespace {

// Using `kMembers` makes the compiler check a struct's declarations against its members.
static_assert((for_each_event_struct([]<class Struct>(std::type_identity<Struct>) {
                 static_assert(std::tuple_size_v<decltype(events::kMembers<Struct>)> > 0);
               }),
               true));

template <class Value>
bool same_value(const Value& one, const Value& other) {
  return one == other;
}

template <class Value>
bool same_value(const std::shared_ptr<Value>& one, const std::shared_ptr<Value>& other) {
  return one == other || (one && other && *one == *other);
}

/// `AnyEvent` is Event, with or without const.
template <class AnyEvent>
auto find_revision(AnyEvent& event) -> decltype(&std::get<NodeEvent>(event.body).revision) {
  if (auto* const job = std::get_if<JobMessage>(&event.body)) {
    return &job->event.revision;
  }
  if (auto* const node = std::get_if<NodeEvent>(&event.body)) {
    return &node->revision;
  }
  if (auto* const power = std::get_if<PowerMessage>(&event.body)) {
    return &power->reading.revision;
  }
  auto* const sample = std::get_if<InferenceSample>(&event.body);
  return sample != nullptr ? &sample->revision : nullptr;
}

}  // namespace

std::int64_t* revision_in(Event& event) {
  return find_revision(event);
}

std::int64_t revision_of(const Event& event) {
  const std::int64_t* const revision = find_revision(event);
  return revision != nullptr ? *revision : 0;
}

bool JobEvent::operator==(const JobEvent& other) const {
  return std::apply(
      [&](auto... member) { return (same_value(this->*member, other.*member) && ...); },
      events::kMembers<JobEvent>);
}

Time time_of(const Event& event) {
  if (const auto* job = std::get_if<JobMessage>(&event.body)) {
    return job->event.time;
  }
  if (const auto* node = std::get_if<NodeEvent>(&event.body)) {
    return node->time;
  }
  if (const auto* power = std::get_if<PowerMessage>(&event.body)) {
    return power->reading.time;
  }
  if (const auto* sample = std::get_if<GpuSample>(&event.body)) {
    return sample->time;
  }
  if (const auto* list = std::get_if<JobList>(&event.body)) {
    return list->time;
  }
  if (const auto* closed = std::get_if<ClosedStatementPart>(&event.body)) {
    return closed->time;
  }
  if (const auto* signs = std::get_if<FeedSigns>(&event.body)) {
    return signs->time;
  }
  if (const auto* change = std::get_if<HistoryChange>(&event.body)) {
    return change->time;
  }
  return std::get<InferenceSample>(event.body).time;
}

std::size_t type_index_of(const Event& event) {
  if (const auto* job = std::get_if<JobMessage>(&event.body)) {
    return static_cast<std::size_t>(job->event.type);
  }
  if (const auto* node = std::get_if<NodeEvent>(&event.body)) {
    return kFirstNodeType + static_cast<std::size_t>(node->type);
  }
  // Each further kind of body has one type.
  return kPowerType + event.body.index() - 2;
}

}  // namespace fleetpulse
