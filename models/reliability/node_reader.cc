#include "models/reliability/node_reader.h"

#include <algorithm>
#include <iterator>
#include <tuple>
#include <utility>

#include "events/duplicates.h"
#include "events/sort_and_merge.h"
#include "models/reliability/xid_table.h"

namespace fleetpulse::reliability {
namespace {

/// Past this many faults open on one node, further reports join the last. A flood of different
/// codes or GPUs then costs no more than a flood of one.
constexpr std::size_t kMaxRecentFaults = 256;
constexpr std::size_t kMaxGauges = 256;
constexpr std::size_t kMaxFindings = 16;
/// A collector may date the series of one scrape a little apart.
constexpr Duration kLongestScrape = std::chrono::seconds{3};

/// Events with the same identity are duplicates. A fault's category counts only if it has no Xid.
auto identity(const NodeEvent& event) {
  const bool is_report =
      event.type == NodeEventType::kFault || event.type == NodeEventType::kLastXid;
  return std::tuple_cat(std::tuple{event.time, !is_report},
                        std::tie(event.type, event.gpu, event.xid, event.kind, event.check),
                        std::tuple{event.xid ? std::nullopt : event.category});
}

/// Moves the faults that are over from `recent` to `history`.
template <class IsOver>
void retire(std::vector<Fault>& recent, NodeHistory& history, IsOver is_over) {
  if (std::ranges::none_of(recent, is_over)) {
    return;  // Saves the allocation that partitioning makes.
  }
  const auto over = std::ranges::stable_partition(recent, std::not_fn(is_over));
  std::ranges::move(over, std::back_inserter(history.faults));
  recent.erase(over.begin(), over.end());
}

/// The kernel names a GPU by its PCI address, and other reporters of the same fault by index or
/// UUID.
bool may_be_one_gpu(std::string_view one, std::string_view other) {
  const auto is_address = [](std::string_view gpu) {
    return gpu.find(':') != std::string_view::npos;
  };
  return one == other || is_address(one) != is_address(other);
}

std::tuple<std::string_view, std::optional<std::int64_t>, FaultCategory> subject_of(
    const Fault& fault) {
  return {fault.id.gpu, fault.id.xid, fault.id.category};
}

/// `fault` with the start times and message of `other`. The two must agree on being fatal, and on
/// having a message.
Fault begun_as(const Fault& other, Fault fault) {
  fault.id.time = other.id.time;
  if (other.is_fatal()) {
    fault.first_fatal_report = other.first_fatal_report;
  }
  if (!other.message.empty()) {
    fault.message = other.message;
  }
  return fault;
}

void add_finding(Fault& fault, const NodeEvent& event) {
  const Finding finding{event.check, event.gpu};
  const auto place = std::ranges::lower_bound(fault.findings, finding);
  if (!event.check.empty() && fault.findings.size() < kMaxFindings &&
      (place == fault.findings.end() || *place != finding)) {
    fault.findings.insert(place, finding);
  }
}

/// Xid 154 states the recovery action for an earlier Xid on its GPU. Gives that action to the GPU's
/// open fatal faults, and returns whether there were any.
bool pass_on_action(std::vector<Fault>& recent, const NodeEvent& event) {
  bool passed = false;
  for (Fault& fault : recent) {
    if (fault.is_fatal() && fault.id.xid && may_be_one_gpu(fault.id.gpu, event.gpu)) {
      fault.stated_action = std::max(fault.stated_action, event.recovery_action);
      passed = true;
    }
  }
  return passed;
}

void add_report(std::vector<Fault>& recent, const NodeEvent& event, FaultKind kind) {
  const bool is_passed_on = event.xid == kXidRecoveryActionChanged && pass_on_action(recent, event);
  auto fault = std::ranges::find_if(recent, [&](const Fault& other) {
    return may_be_one_gpu(other.id.gpu, event.gpu) && other.id.xid == event.xid &&
           (event.xid || other.id.category == kind.category);
  });
  if (fault == recent.end() && recent.size() >= kMaxRecentFaults) {
    --fault;
  } else if (fault == recent.end()) {
    Fault added{.id = {event.time, event.node, event.gpu, event.xid, kind.category},
                .severity = Severity::kApplication};
    const auto place = std::ranges::lower_bound(recent, subject_of(added), {}, subject_of);
    fault = recent.insert(place, std::move(added));
  }
  const auto action = is_passed_on ? std::nullopt : event.recovery_action;
  if (kind.severity == Severity::kFatal) {
    if (!fault->is_fatal()) {
      fault->first_fatal_report = event.time;
    }
    fault->last_fatal_report = event.time;
    fault->usual_action = kind.action;
  }
  if (kind.severity == Severity::kFatal || action == RecoveryAction::kReset) {
    add_finding(*fault, event);
  }
  fault->stated_action = std::max(fault->stated_action, action);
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

bool XidGauge::read(Time sampled, std::int64_t xid) {
  if (sampled - time > kLongestScrape) {
    time = sampled;
    codes_before = std::exchange(codes, {});
  }
  if (std::ranges::count(codes, xid) == 0) {
    codes.push_back(xid);
  }
  return xid != 0 && !codes_before.empty() && std::ranges::count(codes_before, xid) == 0;
}

void NodeReader::read(const NodeEvent& event, const Rules& rules, NodeHistory& history) {
  retire(recent, history, [&](const Fault& fault) {
    return event.time - fault.last_report > rules.fault_repeat_gap;
  });
  const auto repair = [&](const Repair& done) {
    retire(recent, history, [&](const Fault& fault) {
      return done.covers(fault) || std::ranges::any_of(fault.findings, [&](const Finding& each) {
               return done.withdraws(each);
             });
    });
    history.repairs.push_back(done);
  };

  switch (event.type) {
    case NodeEventType::kFault:
      add_report(recent, event, classify(event, rules));
      break;
    case NodeEventType::kRepaired:
      repair({event.time, event.gpu, event.category, event.check});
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
    case NodeEventType::kLastXid:
      if ((gauges.size() < kMaxGauges || gauges.contains(event.gpu)) &&
          gauges[event.gpu].read(event.time, event.xid.value_or(0))) {
        add_report(recent, event, classify(event, rules));
      }
      break;
  }
}

std::optional<NodeReader> carry_revision(const NodeReader& before, const NodeReader& revised,
                                         NodeReader after) {
  if (before.state != revised.state || before.gauges != revised.gauges ||
      before.recent.size() != revised.recent.size()) {
    return std::nullopt;
  }
  for (std::size_t index = 0; index < before.recent.size(); ++index) {
    const Fault& was = before.recent[index];
    const Fault& is = revised.recent[index];
    if (was == is) {
      continue;
    }
    const auto later = std::ranges::find(after.recent, was.id, &Fault::id);
    if (later == after.recent.end() || was.message.empty() != is.message.empty() ||
        begun_as(is, was) != is) {
      return std::nullopt;
    }
    *later = begun_as(is, std::move(*later));
  }
  return after;
}

}  // namespace fleetpulse::reliability
