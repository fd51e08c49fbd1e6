#include "connectors/collectors/news.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "connectors/formats/native/encoder.h"

namespace fleetpulse::collectors {

bool NewsFilter::begin(Time now, formats::EventSink& next) {
  next_ = &next;
  if (std::chrono::abs(now - forgotten_at_) < kMemory) {
    return false;
  }
  absl::erase_if(nodes_, [&](const auto& node) { return node.second.poll != forgotten_at_; });
  hashes_.clear();
  forgotten_at_ = now;
  return true;
}

void NewsFilter::accept(Event&& event, std::int64_t line) {
  bool is_new = false;
  if (auto* const of_node = std::get_if<NodeEvent>(&event.body)) {
    is_new = is_news(*of_node);
  } else {
    std::string json;
    formats::append_json(event, json);
    is_new = hashes_.insert(std::hash<std::string>{}(json)).second;
  }
  if (is_new) {
    next_->accept(std::move(event), line);
  }
}

void NewsFilter::reject(Rejection&& rejection) {
  if (hashes_.insert(std::hash<std::string>{}(rejection.cause + rejection.text)).second) {
    next_->reject(std::move(rejection));
  }
}

bool NewsFilter::is_news(NodeEvent& event) {
  const auto [entry, is_first] = nodes_.try_emplace(event.node);
  ToldOfNode& told = entry->second;
  const Time told_at = std::exchange(told.event.time, event.time);
  if (!is_first && told.event == event && told.poll == forgotten_at_) {
    told.event.time = told_at;
    return false;
  }
  // A node that is up is dated by the poll, and one that is out by the scheduler. A change must not
  // be dated before the state that it ends, as it can be when their clocks differ.
  if (!is_first && told.event.state != event.state) {
    event.time = std::max(event.time, told_at + Duration{1});
  }
  told = {event, forgotten_at_};
  told.event.time = is_first ? event.time : std::max(event.time, told_at);
  return true;
}

}  // namespace fleetpulse::collectors
