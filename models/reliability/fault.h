#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "events/node_event.h"

namespace fleetpulse::reliability {

/// What tells one fault from every other in its cluster.
struct FaultId {
  Time time;  ///< Of its first report.
  std::string node;
  std::string gpu;
  std::optional<std::int64_t> xid;
  FaultCategory category = FaultCategory::kOther;

  auto operator<=>(const FaultId&) const = default;
};

/// A health check's report of a fault, with the GPU as that check names it.
struct Finding {
  std::string check;
  std::string gpu;

  auto operator<=>(const Finding&) const = default;
};

/// One fault, however often it was reported.
struct Fault {
  FaultId id;
  Severity severity = Severity::kFatal;  ///< The worst that was reported.
  Time last_report;
  Time first_fatal_report;  ///< Set only if the fault is fatal.
  Time last_fatal_report;   ///< Set only if the fault is fatal.
  std::string message;
  /// Of the checks that reported the fault as more than a warning; sorted.
  std::vector<Finding> findings;
  RecoveryAction usual_action = RecoveryAction::kReset;  ///< For a fatal fault of its code.
  std::optional<RecoveryAction> stated_action;  ///< The greatest that a report has asked for.

  std::optional<RecoveryAction> recovery_action() const {
    return stated_action || !is_fatal() ? stated_action : usual_action;
  }
  /// Whether the node cannot be used until the fault is repaired.
  bool needs_reset() const { return recovery_action() == RecoveryAction::kReset; }
  bool is_fatal() const { return severity == Severity::kFatal; }
  auto operator<=>(const Fault&) const = default;
};

/// The end of a node's faults: all of them, or those of one GPU, category or check.
struct Repair {
  Time time;
  std::string gpu;
  std::optional<FaultCategory> category;
  std::string check;

  /// Whether the check that made `finding` has now passed on that GPU.
  bool withdraws(const Finding& finding) const;
  /// Whether this repair ends the fault, whatever checks say. A check's repair does so only for
  /// a fault of its `category` that no check reported, such as one from the kernel's log.
  bool covers(const Fault& fault) const;
  auto operator<=>(const Repair&) const = default;
};

}  // namespace fleetpulse::reliability
