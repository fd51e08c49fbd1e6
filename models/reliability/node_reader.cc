#include "models/reliability/node_reader.h"

#include <algorithm>
#include <iterator>
#include <tuple>

#include "events/duplicates.h"
#include "events/sort_and_merge.h"
#include "models/reliability/xid_table.h"

namespace fleetpulse::reliability {
namespace {

/// A fault's code is its Xid, else its category.
auto identity(const NodeEvent& event) {
  return std::tuple_cat(std::tie(event.time, event.type, event.gpu, event.xid, event.kind),
                        std::tuple{event.xid ? std::nullopt : event.category});
}

template <class IsOver>
void retire(std::vector<Fault>& recent, NodeHistory& history, IsOver is_over) {
  const auto over = std::ranges::stable_partition(recent, std::not_fn(is_over));
  std::ranges::move(over, std::back_inserter(history.faults));
  recent.erase(over.begin(), over.end());
}

void add_report(std::vector<Fault>& recent, const NodeEvent& event, FaultKind kind) {
  auto fault = std::ranges::find_if(recent, [&](const Fault& other) {
    return other.id.gpu == event.gpu && other.id.xid == event.xid &&
           (event.xid || other.id.category == kind.category);
  });
  if (fault == recent.end()) {
    fault =
        recent.insert(fault, {.id = {event.time, event.node, event.gpu, event.xid, kind.category},
                              .severity = Severity::kApplication});
  }
  if (kind.severity == Severity::kFatal) {
    if (!fault->is_fatal()) {
      fault->first_fatal_report = event.time;
    }
    fault->last_fatal_report = event.time;
  }
  fault->severity = std::min(fault->severity, kind.severity);
  fault->last_report = event.time;
  if (fault->message.empty()) {
    fault->message = event.message;
  }
}

}  // namespace

void sort_and_merge(std::vector<NodeEvent>& events) {
  fleetpulse::sort_and_merge(events, identity);
}

void NodeReader::read(const NodeEvent& event, const Rules& rules, NodeHistory& history) {
  retire(recent, history, [&](const Fault& fault) {
    return event.time - fault.last_report > rules.fault_repeat_gap;
  });
  const auto repair = [&](const Repair& done) {
    retire(recent, history, [&](const Fault& fault) { return done.covers(fault.id); });
    history.repairs.push_back(done);
  };

  switch (event.type) {
    case NodeEventType::kFault:
      add_report(recent, event, classify(event, rules));
      break;
    case NodeEventType::kRepaired:
      repair({event.time, event.gpu, event.category});
      break;
    case NodeEventType::kState:
      // A scheduler that is polled says `up` again and again, which repairs nothing.
      if (event.state == NodeState::kUp && state != NodeState::kUp) {
        repair({.time = event.time});
      }
      state = event.state;
      break;
    case NodeEventType::kMaintenance:
      break;
  }
}

}  // namespace fleetpulse::reliability
