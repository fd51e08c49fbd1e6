#pragma once

// The machines: clusters, their switchboards, and pools of identical nodes.

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "simulator/options.h"
#include "simulator/random.h"
#include "simulator/truth.h"

namespace fleetpulse::simulator {

inline constexpr std::size_t kNodesPerRack = 4;
/// What a board has for each GPU, as a multiple of its rated power.
inline constexpr double kProvisioned = 1.65;

struct Job;
struct FaultKind;

struct Node {
  std::string name;
  std::size_t pool = 0;
  std::size_t board = 0;
  bool in_service = true;
  std::int64_t firmware_updates = 0;
  std::int64_t free_gpus = kGpusPerNode;
  std::size_t vacancy_slot = 0;  ///< Its place in its pool's `vacancies`, while in service.
  std::vector<Job*> jobs;

  const FaultKind* fault = nullptr;  ///< What it is down with.
  std::size_t faulty_gpu = 0;
  Time failed_at;
  Time no_fault_before = kDistantPast;
  Time no_noise_before = kDistantPast;
};

/// All the nodes of one hardware type. Its index is also that type's in `hardware()`.
struct Pool {
  std::size_t cluster = 0;
  std::size_t first_node = 0;
  std::size_t node_count = 0;
  std::size_t pretraining_nodes = 0;
  std::size_t nodes_in_service = 0;
  /// The nodes in service, by how many GPUs they have free.
  std::array<std::vector<std::size_t>, kGpusPerNode + 1> vacancies;

  std::size_t empty_nodes() const { return vacancies.back().size(); }
};

/// Neighbouring nodes whose firmware is updated together.
struct Pod {
  std::size_t first_node = 0;
  std::size_t node_count = 0;
  std::vector<std::size_t> drained;
  Time drained_at;
};

struct Board {
  std::string name;
  std::size_t cluster = 0;
  std::int64_t gpus = 0;
  double limit_watts = 0;
  double service_watts = 0;
  double base_watts = 0;            ///< Idle nodes and service racks.
  std::int64_t training_watts = 0;  ///< An integer, so that removing a job undoes adding it.
};

struct Cluster {
  std::string name;
  ClusterTruth truth;
};

class Site {
 public:
  Site(const Options& options, Random& random);

  std::size_t cluster_of(const Node& node) const { return pools[node.pool].cluster; }

  /// Gives `job` whole nodes, or the fullest node that holds a smaller job, and returns them in
  /// order. Returns none if there is no room.
  std::vector<std::size_t> allocate(std::size_t pool, std::int64_t gpus, Job* job);
  void release(const std::vector<std::size_t>& held, std::int64_t gpus, Job* job);

  /// A node out of service takes no new jobs, and keeps those that it has.
  void set_in_service(std::size_t node, bool in_service);

  std::vector<Cluster> clusters;
  std::vector<Pool> pools;
  std::vector<Pod> pods;
  std::vector<Board> boards;
  std::vector<Node> nodes;
  std::vector<std::size_t> bad_nodes;

 private:
  void add_nodes(std::size_t pool);
  void add_boards(std::size_t cluster);
  void choose_bad_nodes(double share, Random& random);
  void change_free_gpus(std::size_t node, std::int64_t change);
  void list_vacancy(std::size_t node);
  void unlist_vacancy(std::size_t node);
};

/// How many nodes a job of `gpus` is on.
constexpr std::size_t nodes_for(std::int64_t gpus) {
  return static_cast<std::size_t>((gpus + kGpusPerNode - 1) / kGpusPerNode);
}

}  // namespace fleetpulse::simulator
