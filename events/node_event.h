#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "base/enum_names.h"
#include "base/time.h"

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
  std::string node;                       ///< Absent only on maintenance of a pod.
  std::string gpu;                        ///< fault, repaired, last Xid
  std::optional<std::int64_t> xid;        ///< fault; last Xid, where 0 is none
  std::optional<FaultCategory> category;  ///< fault, repaired
  std::optional<Severity> severity;       ///< fault
  std::string message;                    ///< fault
  std::string hardware;                   ///< fault, state
  std::string rack;                       ///< fault
  NodeState state = NodeState::kUp;       ///< state
  std::string reason;                     ///< state
  std::optional<double> gpus;             ///< state
  std::string driver;                     ///< state
  std::string firmware;                   ///< state
  std::string pod;                        ///< maintenance
  std::string kind;                       ///< maintenance
  Duration duration{0};                   ///< maintenance
  std::string check;                      ///< fault, repaired: the health check that says so
  std::optional<RecoveryAction> recovery_action;  ///< fault
  std::string full_name;  ///< In the store: `node` with the domain that it was written with.

  bool operator==(const NodeEvent&) const = default;
};

}  // namespace fleetpulse
