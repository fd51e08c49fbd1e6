#include "simulator/faults.h"

#include <algorithm>
#include <array>
#include <span>

#include "simulator/trainer.h"

namespace fleetpulse::simulator {

enum class Remedy : std::uint8_t { kNone, kReset, kRepair };

struct FaultKind {
  double weight;
  FaultCategory category;
  std::int64_t xid;  ///< Zero where the fault is not a GPU's to log.
  Remedy remedy;
  std::string_view message;
};

namespace {

using std::chrono::seconds;
using enum FaultCategory;

constexpr double kNoisePerNodeDay = 0.02;
constexpr Duration kNoiseGap = 11 * kMinute;  // Closer lines would count as one fault.
// Llama 3 had 47 planned stops in 54 days on 2,048 nodes, which are 128 pods here.
constexpr double kUpdatesPerPodDay = 47.0 / 54 / 128;
constexpr Duration kRetry = 2 * kMinute;

/// Weights add up to Llama 3's counts by component. How a count splits into Xids and remedies is
/// made up.
constexpr auto kFatalFaults = std::to_array<FaultKind>({
    {60, kGpu, 79, Remedy::kRepair, "GPU has fallen off the bus"},
    {52, kGpu, 62, Remedy::kReset, "internal microcontroller halted"},
    {36, kNvlink, 74, Remedy::kReset, "NVLink error"},
    {40, kMemory, 48, Remedy::kReset, "double-bit ECC error"},
    {16, kMemory, 95, Remedy::kReset, "uncontained memory error"},
    {16, kMemory, 64, Remedy::kRepair, "row remapping failed"},
    {19, kMemory, 140, Remedy::kRepair, "unrecovered ECC error in SRAM"},
    {17, kDriver, 119, Remedy::kReset, "GPU firmware timed out"},
    {35, kNetwork, 0, Remedy::kReset, "fabric link down"},
    {7, kNetwork, 0, Remedy::kRepair, "NIC failed"},
    {32, kHost, 0, Remedy::kRepair, "host not responding"},
    {6, kGpu, 0, Remedy::kRepair, "silent data corruption"},
    {6, kThermal, 0, Remedy::kRepair, "thermal shutdown"},
    {6, kPower, 0, Remedy::kRepair, "power supply failed"},
    {6, kPcie, 0, Remedy::kRepair, "PCIe link lost"},
    {4, kStorage, 0, Remedy::kRepair, "local disk failed"},
});

constexpr FaultKind kRackOutage{1, kPower, 0, Remedy::kRepair, "rack lost power"};

constexpr auto kDrivers = std::to_array<std::string_view>({"570.86", "580.65"});

constexpr auto kNoise = std::to_array<FaultKind>({
    {30, kApplication, 13, Remedy::kNone, "graphics engine exception"},
    {30, kApplication, 31, Remedy::kNone, "GPU page fault"},
    {20, kApplication, 43, Remedy::kNone, "channel stopped after a software fault"},
    {12, kMemory, 63, Remedy::kNone, "memory row remapped"},
    {8, kMemory, 92, Remedy::kNone, "high single-bit ECC error rate"},
});

Severity severity_of(const FaultKind& kind) {
  if (kind.remedy != Remedy::kNone) {
    return Severity::kFatal;
  }
  return kind.category == kApplication ? Severity::kApplication : Severity::kWarning;
}

bool jobs_can_be_stopped(const Node& node) {
  return std::ranges::all_of(node.jobs, &Job::can_be_stopped);
}

}  // namespace

Faults::Faults(World& world, Scheduler& scheduler) : world_(world), scheduler_(scheduler) {
  await_fault();
  await_rack_outage();
  await_noise();
  for (std::size_t pod = 0; pod < world_.site.pods.size(); ++pod) {
    world_.after(world_.random.wait(kUpdatesPerPodDay), Task::kBeginMaintenance, pod);
  }
}

void Faults::announce_nodes() const {
  for (std::size_t node = 0; node < world_.site.nodes.size(); ++node) {
    emit_state(node, NodeState::kUp);
  }
}

void Faults::draw_fault() {
  const Site& site = world_.site;
  Random& random = world_.random;
  const bool any_node = random.chance(static_cast<double>(site.nodes.size()) / exposure());
  break_node(any_node ? random.below(site.nodes.size()) : random.pick(site.bad_nodes));
  await_fault();
}

void Faults::break_node(std::size_t node) {
  Node& broken = world_.site.nodes[node];
  if (!broken.in_service) {
    return;
  }
  if (world_.now < broken.no_fault_before || !jobs_can_be_stopped(broken)) {
    world_.after(kRetry, Task::kRetryFault, node);
    return;
  }
  Random& random = world_.random;
  const FaultKind& kind = random.pick_weighted(kFatalFaults);
  take_down(node, kind, random.below(kGpusPerNode));
  for (std::size_t repeats = random.below(3); repeats > 0; --repeats) {
    world_.after(seconds{5 * repeats}, Task::kRepeatFaultLine, node);
  }
  Blow blow{.node = broken.name, .category = name_of(kind.category)};
  if (kind.remedy == Remedy::kReset) {
    blow.reset = random.between(2 * kMinute, 5 * kMinute);
  } else {
    emit_state(node, NodeState::kDown, kind.message);
  }
  world_.after(blow.reset ? *blow.reset : random.around(6 * kHour, 1), Task::kRepair, node);
  for (Job* job : broken.jobs) {
    Trainer(world_, *job).suffer(blow);
  }
}

void Faults::draw_rack_outage() {
  await_rack_outage();
  Site& site = world_.site;
  const std::size_t first = first_in_rack(world_.random.below(site.nodes.size()));
  const Pool& pool = site.pools[site.nodes[first].pool];
  const std::size_t count = std::min(kNodesPerRack, pool.first_node + pool.node_count - first);
  if (!std::ranges::all_of(std::span(site.nodes).subspan(first, count), [&](const Node& node) {
        return node.in_service && world_.now >= node.no_fault_before && jobs_can_be_stopped(node);
      })) {
    return;
  }
  const Duration dark = world_.random.around(2 * kHour, 0.5);
  for (std::size_t node = first; node < first + count; ++node) {
    take_down(node, kRackOutage, 0);
    emit_state(node, NodeState::kDown, kRackOutage.message);
    world_.after(dark, Task::kRepair, node);
    for (Job* job : site.nodes[node].jobs) {
      if (job->can_be_stopped()) {  // An earlier node of this rack may have stopped the job.
        Trainer(world_, *job).suffer({site.nodes[node].name, name_of(kRackOutage.category)});
      }
    }
  }
}

void Faults::take_down(std::size_t node, const FaultKind& kind, std::size_t gpu) {
  Node& broken = world_.site.nodes[node];
  broken.fault = &kind;
  broken.faulty_gpu = gpu;
  broken.failed_at = world_.now;
  world_.site.set_in_service(node, false);
  ++truth_of(broken).faults;
  ++truth_of(broken).fatal_faults;
  log_fault(node);
}

void Faults::log_fault(std::size_t node) const {
  const Node& broken = world_.site.nodes[node];
  emit_fault(node, *broken.fault, broken.faulty_gpu);
}

void Faults::repair(std::size_t node) {
  Node& repaired = world_.site.nodes[node];
  ++truth_of(repaired).repairs;
  truth_of(repaired).repair_hours += to_hours(world_.now - repaired.failed_at);
  world_.site.set_in_service(node, true);
  repaired.no_fault_before = world_.now + kBlameMargin;
  emit(node, {.type = NodeEventType::kRepaired});
  if (std::exchange(repaired.fault, nullptr)->remedy == Remedy::kRepair) {
    emit_state(node, NodeState::kUp);
  }
}

void Faults::draw_noise() {
  Random& random = world_.random;
  const std::size_t node = random.below(world_.site.nodes.size());
  Node& noisy = world_.site.nodes[node];
  if (hardware()[noisy.pool].logs_xids && noisy.in_service && !noisy.jobs.empty() &&
      world_.now >= noisy.no_noise_before) {
    noisy.no_noise_before = world_.now + kNoiseGap;
    ++truth_of(noisy).faults;
    const FaultKind& kind = random.pick_weighted(kNoise);
    emit_fault(node, kind, random.below(kGpusPerNode));
  }
  await_noise();
}

void Faults::begin_maintenance(std::size_t pod) {
  Site& site = world_.site;
  Pod& updated = site.pods[pod];
  const auto members = std::span(site.nodes).subspan(updated.first_node, updated.node_count);
  if (!std::ranges::all_of(members, jobs_can_be_stopped)) {
    world_.after(kRetry, Task::kBeginMaintenance, pod);
    return;
  }
  updated.drained_at = world_.now;
  for (std::size_t node = updated.first_node; node < updated.first_node + members.size(); ++node) {
    if (!site.nodes[node].in_service) {
      continue;
    }
    while (!site.nodes[node].jobs.empty()) {
      scheduler_.end_attempt(*site.nodes[node].jobs.back(), {EndState::kMaintenance});
    }
    site.set_in_service(node, false);
    updated.drained.push_back(node);
    emit_state(node, NodeState::kDrained, "firmware update");
  }
  // Nine in ten of these durations are under two hours.
  world_.after(world_.random.around(kHour, 0.5), Task::kEndMaintenance, pod);
}

void Faults::end_maintenance(std::size_t pod) {
  Site& site = world_.site;
  Pod& updated = site.pods[pod];
  world_.emit(site.cluster_of(site.nodes[updated.first_node]),
              NodeEvent{.type = NodeEventType::kMaintenance,
                        .time = world_.now,
                        .pod = "pod-" + std::to_string(pod),
                        .kind = "firmware",
                        .duration = world_.now - updated.drained_at});
  for (const std::size_t node : std::exchange(updated.drained, {})) {
    site.set_in_service(node, true);
    ++site.nodes[node].firmware_updates;
    site.nodes[node].no_fault_before = world_.now + kBlameMargin;
    emit_state(node, NodeState::kUp);
  }
  world_.after(world_.random.wait(kUpdatesPerPodDay), Task::kBeginMaintenance, pod);
}

double Faults::exposure() const {
  return static_cast<double>(world_.site.nodes.size()) +
         static_cast<double>(world_.site.bad_nodes.size()) * (world_.options.bad_node_factor - 1);
}

void Faults::await_fault() {
  const double per_day = exposure() * world_.options.failures_per_1000_node_days / 1000;
  world_.after(Duration{1} + world_.random.wait(per_day), Task::kDrawFault);
}

void Faults::await_rack_outage() {
  const double racks = static_cast<double>(world_.site.nodes.size()) / kNodesPerRack;
  if (const double per_day = racks * world_.options.outages_per_1000_rack_days / 1000;
      per_day > 0) {
    world_.after(Duration{1} + world_.random.wait(per_day), Task::kDrawRackOutage);
  }
}

std::size_t Faults::first_in_rack(std::size_t node) const {
  return node - (node - world_.site.pools[world_.site.nodes[node].pool].first_node) % kNodesPerRack;
}

void Faults::await_noise() {
  const double per_day = static_cast<double>(world_.site.nodes.size()) * kNoisePerNodeDay;
  world_.after(world_.random.wait(per_day), Task::kDrawNoise);
}

void Faults::emit(std::size_t node, NodeEvent event) const {
  event.time = world_.now;
  event.node = world_.site.nodes[node].name;
  world_.emit(world_.site.cluster_of(world_.site.nodes[node]), std::move(event));
}

void Faults::emit_fault(std::size_t node, const FaultKind& kind, std::size_t gpu) const {
  const std::size_t pool = world_.site.nodes[node].pool;
  NodeEvent event{.type = NodeEventType::kFault,
                  .category = kind.category,
                  .severity = severity_of(kind),
                  .message = std::string(kind.message),
                  .hardware = std::string(hardware()[pool].name),
                  .rack = "rack-" + std::to_string(first_in_rack(node))};
  if (kind.xid != 0) {
    event.gpu = std::to_string(gpu);
    if (hardware()[pool].logs_xids) {
      event.xid = kind.xid;
    }
  }
  emit(node, std::move(event));
}

void Faults::emit_state(std::size_t node, NodeState state, std::string_view reason) const {
  const Node& subject = world_.site.nodes[node];
  emit(node,
       {.type = NodeEventType::kState,
        .hardware = std::string(hardware()[subject.pool].name),
        .state = state,
        .reason = std::string(reason),
        .gpus = static_cast<double>(kGpusPerNode),
        .driver = std::string(kDrivers[first_in_rack(node) / kNodesPerRack % kDrivers.size()]),
        .firmware = "1." + std::to_string(subject.firmware_updates)});
}

ClusterTruth& Faults::truth_of(const Node& node) const {
  return world_.site.clusters[world_.site.cluster_of(node)].truth;
}

}  // namespace fleetpulse::simulator
