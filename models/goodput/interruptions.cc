#include "models/goodput/interruptions.h"

#include <algorithm>
#include <ranges>

#include "models/reliability/fatal_faults.h"

namespace fleetpulse::goodput {
namespace {

using reliability::Cause;
using reliability::FatalFaults;
using reliability::FaultId;

/// The earliest fatal fault on a node of the attempt, from about when training last went well
/// until `latest`.
std::optional<FaultId> fault_to_blame(const Attempt& attempt, const Stop& stop, Time latest,
                                      const FatalFaults& faults, const Rules& rules) {
  if (faults.empty()) {
    return std::nullopt;
  }
  const Time from =
      std::max(attempt.start, stop.last_progress ? *stop.last_progress - rules.blame_before_progress
                                                 : stop.time - rules.blame_without_progress);
  std::optional<FatalFaults::Found> earliest;
  const auto search = [&](const std::string& node, Time to) {
    auto found = faults.earliest(node, from, to);
    if (found && (!earliest || *found < *earliest)) {
      earliest = std::move(found);
    }
  };

  search(stop.node, latest);
  // Nodes named at an end were held all along. Nodes first named at a restart are replacements, and
  // cannot be to blame.
  const auto& placements = attempt.placements;
  const auto not_yet_held = stop.kind == StopKind::kEnd
                                ? placements.end()
                                : std::ranges::lower_bound(placements.begin() + 1, placements.end(),
                                                           stop.time, {}, &Placement::from);
  Time to = latest;
  for (const Placement& held :
       std::ranges::subrange(placements.begin(), not_yet_held) | std::views::reverse) {
    if (to < from) {
      break;
    }
    for (const std::string& node : held.nodes) {
      search(node, to);
    }
    to = std::min(latest, held.from + rules.blame_after_stop);
  }
  return earliest ? std::optional{std::move(earliest->fault)} : std::nullopt;
}

Interruption interruption_at(const Stop& stop, std::optional<FaultId> fault, Cause otherwise) {
  static_assert(name_of(static_cast<Cause>(FaultCategory::kOther)) == "other");
  return {.kind = stop.kind,
          .time = stop.time,
          .cause = fault ? static_cast<Cause>(fault->category) : otherwise,
          .infrastructure = fault || otherwise == Cause::kNode,
          .fault = std::move(fault),
          .failure = stop.failure};
}

std::optional<Interruption> interruption_at_end(const Attempt& attempt, const FatalFaults& faults,
                                                const Rules& rules) {
  const Ending& end = *attempt.end;
  const auto blame = [&](Duration after_stop, Cause otherwise) {
    return interruption_at(
        end.stop, fault_to_blame(attempt, end.stop, end.stop.time + after_stop, faults, rules),
        otherwise);
  };
  switch (end.state) {
    case EndState::kNodeFail:
      return blame(rules.blame_after_stop, Cause::kNode);
    case EndState::kFailed:
    case EndState::kOom:
      return blame(rules.blame_after_stop, Cause::kSoftware);
    case EndState::kUnknown:
      return blame(rules.blame_after_stop, end.hung ? Cause::kHang : Cause::kUnknown);
    case EndState::kCancelled:
    case EndState::kTimeout:
      if (Interruption found = blame(Duration::zero(), Cause::kHang); found.fault || end.hung) {
        return found;
      }
      return std::nullopt;
    case EndState::kPreempted:
    case EndState::kMaintenance:
    case EndState::kCompleted:
      break;
  }
  return std::nullopt;
}

}  // namespace

std::vector<Interruption> interruptions_of(const Attempt& attempt, const FatalFaults& faults,
                                           const Rules& rules) {
  std::vector<Interruption> interruptions;
  if (!attempt.has_gpus()) {
    return interruptions;
  }
  for (const Stop& stop : attempt.stops) {
    interruptions.push_back(interruption_at(
        stop, fault_to_blame(attempt, stop, stop.time + rules.blame_after_stop, faults, rules),
        Cause::kUnknown));
  }
  std::ranges::stable_sort(interruptions, {}, &Interruption::time);
  if (attempt.end) {
    if (auto last = interruption_at_end(attempt, faults, rules)) {
      interruptions.push_back(*std::move(last));
    }
  }
  return interruptions;
}

}  // namespace fleetpulse::goodput
