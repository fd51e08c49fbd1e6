#pragma once

#include <cstdint>
#include <optional>
#include <string>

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

/// One fault, however often it was reported.
struct Fault {
  FaultId id;
  Severity severity = Severity::kFatal;  ///< The worst that was reported.
  Time last_report;
  Time first_fatal_report;  ///< These two mean nothing unless the fault is fatal.
  Time last_fatal_report;
  std::string message;

  bool is_fatal() const { return severity == Severity::kFatal; }
  auto operator<=>(const Fault&) const = default;
};

/// The end of a node's faults: all of them, or those of one GPU or category.
struct Repair {
  Time time;
  std::string gpu;
  std::optional<FaultCategory> category;

  bool covers(const FaultId& fault) const {
    return (gpu.empty() || fault.gpu.empty() || gpu == fault.gpu) &&
           (!category || *category == fault.category);
  }
  auto operator<=>(const Repair&) const = default;
};

}  // namespace fleetpulse::reliability
