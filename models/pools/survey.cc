#include "models/pools/survey.h"

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "models/pools/find_hardware.h"
#include "models/power/hierarchy.h"
#include "models/reliability/capacity.h"

namespace fleetpulse::pools {
namespace {

using share::ClusterState;
using WattsByBoard = std::map<std::string_view, double>;

/// How much of `wanted` the boards and those above them can supply. Absent if no limit applies to
/// some of it.
std::optional<double> suppliable_watts(const WattsByBoard& wanted, const power::Stranding& power) {
  std::map<std::string_view, double> headroom;
  for (const power::BoardLoad& board : power.boards) {
    if (board.is_in_figures()) {
      headroom[board.board] = std::max(*board.limit_watts - board.load_watts, 0.);
    }
  }
  double supplied = 0;
  for (auto [board, watts] : wanted) {
    std::vector path = power.hierarchy->path_to_root(board);
    std::erase_if(path, [&](std::string_view each) { return !headroom.contains(each); });
    if (path.empty()) {
      return std::nullopt;
    }
    for (const std::string_view each : path) {
      watts = std::min(watts, headroom[each]);
    }
    for (const std::string_view each : path) {
      headroom[each] -= watts;
    }
    supplied += watts;
  }
  return supplied;
}

class Surveyor {
 public:
  Surveyor(const ClusterState& cluster, const Site& site, const HistorySource& history_of)
      : cluster_(cluster), site_(site), spec_(site.spec_of(cluster.name)), division_(cluster) {
    for (const std::string& hardware : division_.hardware()) {
      Pool& pool = parts_.emplace_back().pool;
      pool.cluster = cluster.name;
      pool.hardware = hardware;
      pool.history = history_of(hardware);
      pool.types = pool.history->hardware;
    }
    for (const Rack& rack : spec_.racks) {
      racks_[rack.name] = &rack;
    }
  }

  std::vector<Pool> run(const power::Stranding& power) && {
    for (const ClusterState::Allocated& job : cluster_.running) {
      add_running(job);
    }
    for (const auto& [name, node] : cluster_.nodes) {
      if (node.is_in_cluster) {
        add_node(name, node);
      }
    }
    for (const ClusterState::Pending& job : cluster_.waiting) {
      parts_[division_.pool_of(job.descriptors.hardware)].waiting.push_back(&job);
    }
    std::vector<Pool> pools;
    for (Part& part : parts_) {
      find_free_gpus(part);
      add_waiting(part);
      name_hardware(part.pool);
      add_power(power, part);
      pools.push_back(std::move(part.pool));
    }
    return pools;
  }

 private:
  struct Node {
    double gpus = 0;
    double free_gpus = 0;
    const Rack* rack = nullptr;
  };
  struct Part {
    Pool pool;
    std::vector<Node> nodes;  ///< Those in service.
    double out_gpus = 0;
    double held_out_gpus = 0;  ///< Held by jobs on nodes that are out of service.
    double held_gpus = 0;
    std::vector<const ClusterState::Pending*> waiting;
  };

  void add_running(const ClusterState::Allocated& running) {
    const goodput::Attempt& attempt = *running.attempt;
    const std::vector<std::string>& nodes = attempt.placements.back().nodes;
    const auto node = nodes.empty() ? cluster_.nodes.end() : cluster_.nodes.find(nodes.front());
    const std::string named = site_.hardware.canonical(attempt.descriptors.hardware);
    Part& part =
        parts_[division_.pool_of(node == cluster_.nodes.end() ? named : node->second.hardware)];
    Job job = Job::of(attempt.descriptors);
    job.gpus = attempt.sizes.back().gpus;
    allocations_.add(job.gpus, nodes);
    part.held_gpus += job.gpus;
    part.pool.types.insert(named);

    const Time usual_end =
        std::max(attempt.start + from_seconds(part.pool.history->waits.usual_runtime_s(job)),
                 cluster_.now + (cluster_.now - attempt.start));
    Time end = running.predicted_end.value_or(usual_end);
    if (job.limit_s && *job.limit_s < to_seconds(end - attempt.start)) {
      end = attempt.start + from_seconds(*job.limit_s);
    }
    part.pool.load.add_running(job, end);
  }

  void add_node(const std::string& name, const ClusterState::Node& node) {
    Part& part = parts_[division_.pool_of(node.hardware)];
    const auto allocated = allocations_.by_node.find(name);
    const double held =
        allocated == allocations_.by_node.end() ? 0 : std::min(allocated->second, node.gpus);
    const auto rack = racks_.find(node.rack);
    part.pool.installed_gpus += node.gpus;
    if (node.is_out) {
      part.out_gpus += node.gpus;
      part.held_out_gpus += held;
    } else {
      part.nodes.push_back(
          {node.gpus, node.gpus - held, rack == racks_.end() ? nullptr : rack->second});
    }
  }

  void find_free_gpus(Part& part) const {
    Pool& pool = part.pool;
    if (parts_.size() == 1 && std::abs(pool.installed_gpus - *cluster_.gpus) >= 1) {
      pool.installed_gpus = *cluster_.gpus;
      part.nodes.clear();  // Some are not listed, or their sizes are guesses.
    }
    pool.gpus = std::max(pool.installed_gpus - part.out_gpus, 0.);
    FreeGpus& free = pool.free;
    free.total = std::max(pool.gpus - part.held_gpus + part.held_out_gpus, 0.);

    // Jobs whose nodes are not known are taken to fill one node after another.
    double unplaced = -free.total;
    for (const Node& node : part.nodes) {
      unplaced += node.free_gpus;
    }
    struct Domain {
      double gpus = 0;
      double on_free_nodes = 0;
    };
    std::map<std::string_view, Domain> domains;
    for (Node& node : part.nodes) {
      const double taken = std::clamp(unplaced, 0., node.free_gpus);
      unplaced -= taken;
      node.free_gpus -= taken;
      free.node_gpus = std::max(free.node_gpus, node.gpus);
      ++free.nodes[node.free_gpus];
      const bool is_in_domain = node.rack != nullptr && node.rack->kind == RackKind::kCompute;
      Domain& domain = domains[is_in_domain ? std::string_view{node.rack->name} : ""];
      domain.gpus += node.gpus;
      domain.on_free_nodes += node.gpus - node.free_gpus < 1e-6 ? node.gpus : 0;
    }
    for (const auto& [rack, domain] : domains) {
      ++free.domains[domain.on_free_nodes];
      if (!rack.empty()) {
        free.slice_gpus =
            std::max(free.slice_gpus, std::min(domain.gpus, spec_.slice_gpus.value_or(HUGE_VAL)));
      }
    }
  }

  /// Each job's wait is predicted with only the older ones in the queue.
  void add_waiting(Part& part) const {
    Pool& pool = part.pool;
    std::optional<double> usable_gpus;
    for (const ClusterState::Pending* pending : part.waiting) {
      if (!pending->blocked_by.empty()) {
        continue;
      }
      const Job job = Job::of(pending->descriptors);
      ++pool.waiting_jobs;
      pool.waiting_gpus += job.gpus;
      pool.waiting_since = pool.waiting_since.value_or(pending->since);
      if (const auto wait_s =
              pool.wait_s(job, cluster_.now, to_seconds(cluster_.now - pending->since))) {
        pool.waits_s.emplace(pending->job, *wait_s);
        pool.load.add_waiting(job, pending->since, pool.history->waits.usual_runtime_s(job));
        usable_gpus = std::max(usable_gpus.value_or(0),
                               job.gpus * static_cast<double>(pool.free.jobs_that_fit(job.gpus)));
      }
    }
    if (!part.nodes.empty()) {
      pool.scattered_gpus = std::max(pool.free.total - usable_gpus.value_or(pool.free.total), 0.);
    }
  }

  void name_hardware(Pool& pool) const {
    pool.types.erase("");
    if (pool.hardware.empty() && !spec_.hardware.empty()) {
      pool.types.insert(site_.hardware.canonical(spec_.hardware));
    }
    if (!pool.hardware.empty()) {
      pool.types = {pool.hardware};
      pool.is_hardware_stated = true;
    } else if (pool.types.size() == 1) {
      pool.hardware = *pool.types.begin();
      pool.is_hardware_stated = !spec_.hardware.empty();
    }
  }

  /// Unless the rack file puts each of the pool's nodes on a board, the cluster's boards all count.
  void add_power(const power::Stranding& power, Part& part) const {
    if (!power.limit_watts || !power.hierarchy) {
      return;
    }
    Pool& pool = part.pool;
    const auto has_board = [](const Node& node) {
      return node.rack != nullptr && !node.rack->board.empty();
    };
    const bool has_boards = !part.nodes.empty() && std::ranges::all_of(part.nodes, has_board);
    const std::optional<double> gpu_watts = site_.hardware.describe(pool.hardware).tdp_watts;
    WattsByBoard unbounded;
    WattsByBoard of_free_gpus;
    if (has_boards) {
      for (const Node& node : part.nodes) {
        unbounded[node.rack->board] = HUGE_VAL;
        of_free_gpus[node.rack->board] += node.free_gpus * gpu_watts.value_or(0);
      }
    } else {
      for (const power::BoardLoad& board : power.boards) {
        if (board.is_summed) {
          unbounded[board.board] = HUGE_VAL;
        }
      }
    }
    pool.headroom_watts = suppliable_watts(unbounded, power);
    pool.usable_watts =
        has_boards && gpu_watts ? suppliable_watts(of_free_gpus, power) : pool.headroom_watts;
  }

  const ClusterState& cluster_;
  const Site& site_;
  const ClusterSpec& spec_;
  Division division_;
  std::vector<Part> parts_;
  std::unordered_map<std::string_view, const Rack*> racks_;
  reliability::Allocations allocations_;
};

}  // namespace

Division::Division(const ClusterState& cluster) {
  const std::map<std::string, double> gpus = share::gpus_by_hardware(cluster);
  for (const auto& [hardware, in_service] : gpus) {
    if (!hardware_.empty() && in_service > gpus.at(hardware_[largest_])) {
      largest_ = hardware_.size();
    }
    hardware_.push_back(hardware);
  }
  if (hardware_.empty()) {
    hardware_.emplace_back();
  }
}

std::size_t Division::pool_of(std::string_view hardware) const {
  if (hardware_.size() == 1) {
    return 0;
  }
  const auto found = find_hardware(hardware_, hardware, std::identity{});
  return found == hardware_.end() ? largest_ : static_cast<std::size_t>(found - hardware_.begin());
}

std::vector<Pool> survey(const ClusterState& cluster, const power::Stranding& power,
                         const Site& site, const HistorySource& history_of) {
  return Surveyor{cluster, site, history_of}.run(power);
}

}  // namespace fleetpulse::pools
