#pragma once

#include <cstddef>

#include "simulator/scheduler.h"
#include "simulator/world.h"

namespace fleetpulse::simulator {

/// Everything that happens to nodes: faults, rack outages, repairs, harmless Xids and updates.
class Faults {
 public:
  Faults(World& world, Scheduler& scheduler);

  /// Announces every node as up.
  void announce_nodes() const;

  void draw_fault();
  /// Breaks a node, or tries again soon if now would leave the cause of some stop in doubt.
  void break_node(std::size_t node);
  /// Cuts the power of a rack, unless that would leave the cause of some stop in doubt.
  void draw_rack_outage();
  void log_fault(std::size_t node) const;
  void repair(std::size_t node);

  void draw_noise();

  void begin_maintenance(std::size_t pod);
  void end_maintenance(std::size_t pod);

 private:
  /// The fleet's failure rate, in sound nodes.
  double exposure() const;
  void await_fault();
  void await_rack_outage();
  void await_noise();
  void take_down(std::size_t node, const FaultKind& kind, std::size_t gpu);
  std::size_t first_in_rack(std::size_t node) const;
  void emit(std::size_t node, NodeEvent event) const;
  void emit_fault(std::size_t node, const FaultKind& kind, std::size_t gpu) const;
  void emit_state(std::size_t node, NodeState state, std::string_view reason = {}) const;
  ClusterTruth& truth_of(const Node& node) const;

  World& world_;
  Scheduler& scheduler_;
};

}  // namespace fleetpulse::simulator
