#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "base/enum_names.h"
#include "base/time.h"
#include "events/declaration.h"

namespace fleetpulse {

/// In the order that events of one instant are read: faults before repairs.
enum class NodeEventType : std::uint8_t { kFault, kRepaired, kState, kMaintenance, kLastXid };
template <>
inline constexpr auto kNames<NodeEventType> =
    names("gpu.fault", "gpu.repaired", "node.state", "node.maintenance", "gpu.last_xid");

enum class FaultCategory : std::uint8_t {
  kGpu,
  kMemory,
  kNvlink,
  kPcie,
  kNetwork,
  kThermal,
  kPower,
  kHost,
  kStorage,
  kDriver,
  kApplication,
  kOther,
};
template <>
inline constexpr auto kNames<FaultCategory> =
    names("gpu", "memory", "nvlink", "pcie", "network", "thermal", "power", "host", "storage",
          "driver", "application", "other");

/// Worst first.
enum class Severity : std::uint8_t { kFatal, kWarning, kApplication };
template <>
inline constexpr auto kNames<Severity> = names("fatal", "warning", "application");

/// What it takes to get over a fault. The greater value includes the lesser.
enum class RecoveryAction : std::uint8_t { kRestartJob, kReset };
template <>
inline constexpr auto kNames<RecoveryAction> = names("restart_job", "reset");

enum class NodeState : std::uint8_t { kUp, kDrained, kDown };
template <>
inline constexpr auto kNames<NodeState> = names("up", "drained", "down");

/// Something that happened to a node, as it was reported: Xid defaults are applied when folding.
/// An empty string is absent, and fields that its type does not have keep their defaults.
struct NodeEvent {
  NodeEventType type = NodeEventType::kFault;
  Time time;
  std::string node;  ///< Absent only on maintenance of a pod.
  std::string gpu;
  std::optional<std::int64_t> xid;  ///< On `gpu.last_xid`, 0 means that the GPU has had none.
  std::optional<FaultCategory> category;
  std::optional<Severity> severity;
  std::string message;
  std::string hardware;
  std::string rack;
  NodeState state = NodeState::kUp;
  std::string reason;
  std::optional<double> gpus;
  std::string driver;
  std::string firmware;
  std::string pod;
  std::string kind;  ///< Of maintenance.
  Duration duration{0};
  std::string check;  ///< The health check that reported the fault or the repair.
  std::optional<RecoveryAction> recovery_action;
  std::string full_name;  ///< Set only in the store: `node` with the domain it was written with.
  std::int64_t revision = 0;

  bool operator==(const NodeEvent&) const = default;
};

namespace events {

template <>
inline constexpr auto kDeclarations<NodeEvent> = FieldList{
    keyless(0, &NodeEvent::type, Merge::kIdentity),
    keyless(1, &NodeEvent::time, Merge::kIdentity),
    field(2, "node", &NodeEvent::node,
          {.required = "gpu.* node.state",
           .optional = "node.maintenance",
           .holds = Holds::kNodeName,
           .merge = Merge::kIdentity}),
    field(15, "pod", &NodeEvent::pod, {.optional = "node.maintenance"}),
    field(10, "state", &NodeEvent::state, {.required = "node.state", .merge = Merge::kLesser}),
    field(16, "kind", &NodeEvent::kind,
          {.required = "node.maintenance", .merge = Merge::kIdentity}),
    field(17, "duration_s", &NodeEvent::duration,
          {.required = "node.maintenance", .most = kMaxSpanSeconds}),
    field(3, "gpu", &NodeEvent::gpu,
          {.optional = "gpu.*", .holds = Holds::kIdentifier, .merge = Merge::kIdentity}),
    field(4, "xid", &NodeEvent::xid,
          {.required = "gpu.last_xid",
           .optional = "gpu.fault",
           .most = kMaxStep,
           .merge = Merge::kIdentity}),
    field(5, "category", &NodeEvent::category,
          {.optional = "gpu.fault gpu.repaired", .merge = Merge::kGreaterName}),
    field(6, "severity", &NodeEvent::severity,
          {.optional = "gpu.fault", .merge = Merge::kGreaterName}),
    field(19, "recovery_action", &NodeEvent::recovery_action, {.optional = "gpu.fault"}),
    field(18, "check", &NodeEvent::check,
          {.optional = "gpu.fault gpu.repaired", .merge = Merge::kIdentity}),
    field(7, "message", &NodeEvent::message, {.optional = "gpu.fault", .holds = Holds::kFreeText}),
    field(11, "reason", &NodeEvent::reason, {.optional = "node.state", .holds = Holds::kFreeText}),
    field(8, "hardware", &NodeEvent::hardware, {.optional = "gpu.fault node.state"}),
    field(9, "rack", &NodeEvent::rack, {.optional = "gpu.fault"}),
    field(12, "gpus", &NodeEvent::gpus, {.optional = "node.state", .most = kMaxGpus}),
    field(13, "driver", &NodeEvent::driver, {.optional = "node.state"}),
    field(14, "firmware", &NodeEvent::firmware, {.optional = "node.state"}),
    keyless(20, &NodeEvent::full_name),
    field(21, "revision", &NodeEvent::revision, kRevisionRules),
};

}  // namespace events

}  // namespace fleetpulse
