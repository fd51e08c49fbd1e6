#include "events/event.h"

#include <tuple>

namespace fleetpulse {

bool JobEvent::operator==(const JobEvent& other) const {
  const auto values = [](const JobEvent& event) {
    return std::tie(event.type, event.state, event.time, event.step, event.duration,
                    event.gpus_down, event.throughput, event.gpu_util, event.started,
                    event.submitted, event.node, event.reason, event.pod, event.error, event.rank,
                    event.world_size);
  };
  return values(*this) == values(other) &&
         (descriptors == other.descriptors ||
          (descriptors && other.descriptors && *descriptors == *other.descriptors));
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
  if (const auto* list = std::get_if<JobList>(&event.body)) {
    return list->time;
  }
  return std::get<InferenceSample>(event.body).time;
}

std::size_t type_index_of(const Event& event) {
  if (const auto* job = std::get_if<JobMessage>(&event.body)) {
    return static_cast<std::size_t>(job->event.type);
  }
  if (const auto* node = std::get_if<NodeEvent>(&event.body)) {
    return kCount<JobEventType> + static_cast<std::size_t>(node->type);
  }
  // Each further kind of body has one type.
  return kCount<JobEventType> + kCount<NodeEventType> + event.body.index() - 2;
}

}  // namespace fleetpulse
