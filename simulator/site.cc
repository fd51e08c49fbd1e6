#include "simulator/site.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <string_view>

#include "simulator/hardware.h"

namespace fleetpulse::simulator {
namespace {

constexpr std::size_t kNodesPerPod = 16;
constexpr std::size_t kNodesPerBoard = 256;  // About 3 MW.

// As a multiple of a GPU's rated power, with its share of the host and fabric.
constexpr double kIdleDraw = 0.5;
// Service racks take from the first of these shares of a board's limit to the second. This
// unevenness is what strands power.
constexpr double kLeastServiceShare = 0.01;
constexpr double kMostServiceShare = 0.15;

struct ClusterPlan {
  std::string_view name;
  std::int64_t from_gpus;  ///< Only fleets of at least this size have the type.
};

constexpr auto kClusters = std::to_array<ClusterPlan>(
    {{"east", 0}, {"west", 1024}, {"north", 4096}, {"south", 65'536}, {"central", 262'144}});

/// Splits `total` into `parts` that shrink as 1, 1/2, 1/3 and so on.
std::vector<std::size_t> split_unevenly(std::size_t total, std::size_t parts) {
  double harmonic = 0;
  for (std::size_t part = 1; part <= parts; ++part) {
    harmonic += 1 / static_cast<double>(part);
  }
  std::vector<std::size_t> sizes;
  for (std::size_t part = 1; part <= parts; ++part) {
    const double share = 1 / (harmonic * static_cast<double>(part));
    sizes.push_back(static_cast<std::size_t>(static_cast<double>(total) * share));
  }
  sizes.front() += total - std::accumulate(sizes.begin(), sizes.end(), std::size_t{0});
  return sizes;
}

/// Every pool has two nodes or more, and each cluster's first pool also holds its pretraining.
std::vector<Pool> plan_pools(const Options& options, std::size_t cluster_count) {
  const auto total = static_cast<std::size_t>(options.gpus / kGpusPerNode);
  const auto pretraining =
      static_cast<std::size_t>(static_cast<double>(total) * options.pretraining_share);
  const std::size_t types = std::min((total - pretraining) / 2, hardware().size());
  const std::vector<std::size_t> extra = split_unevenly(total - pretraining - 2 * types, types);
  const std::vector<std::size_t> reserved = split_unevenly(pretraining, cluster_count);

  std::vector<Pool> pools(types);
  for (std::size_t type = 0; type < types; ++type) {
    Pool& pool = pools[type];
    pool.cluster = type % cluster_count;
    pool.pretraining_nodes = type < cluster_count ? reserved[type] : 0;
    pool.node_count = 2 + extra[type] + pool.pretraining_nodes;
  }
  return pools;
}

/// Padded, so that names sort as their indices do.
std::string node_name(std::size_t index) {
  const std::string digits = std::to_string(index);
  return "n" + std::string(6 - digits.size(), '0') + digits;
}

}  // namespace

Site::Site(const Options& options, Random& random) {
  for (const ClusterPlan& plan : kClusters) {
    if (options.gpus >= plan.from_gpus) {
      clusters.push_back({.name = std::string(plan.name)});
    }
  }
  pools = plan_pools(options, clusters.size());
  for (std::size_t pool = 0; pool < pools.size(); ++pool) {
    add_nodes(pool);
  }
  for (std::size_t cluster = 0; cluster < clusters.size(); ++cluster) {
    add_boards(cluster);
  }
  choose_bad_nodes(options.bad_node_share, random);
}

void Site::add_nodes(std::size_t pool) {
  const std::size_t count = pools[pool].node_count;
  pools[pool].first_node = nodes.size();
  pools[pool].nodes_in_service = count;
  clusters[pools[pool].cluster].truth.nodes += static_cast<std::int64_t>(count);
  for (std::size_t offset = 0; offset < count; ++offset) {
    if (offset % kNodesPerPod == 0) {
      pods.push_back({nodes.size(), std::min(kNodesPerPod, count - offset)});
    }
    nodes.push_back({.name = node_name(nodes.size()), .pool = pool});
    list_vacancy(nodes.size() - 1);
  }
}

void Site::add_boards(std::size_t cluster) {
  const auto node_count = static_cast<std::size_t>(clusters[cluster].truth.nodes);
  const std::size_t count =
      std::max(std::clamp<std::size_t>(node_count / 16, 2, 4), node_count / kNodesPerBoard);
  const std::size_t first = boards.size();
  for (std::size_t number = 1; number <= count; ++number) {
    boards.push_back({.name = "msb-" + std::to_string(number), .cluster = cluster});
  }
  // Racks are dealt out in turn, each pool's last one with however many nodes it has.
  std::size_t racks = 0;
  for (std::size_t index = 0; index < nodes.size(); ++index) {
    Node& node = nodes[index];
    if (cluster_of(node) != cluster) {
      continue;
    }
    racks += (index - pools[node.pool].first_node) % kNodesPerRack == 0 ? 1 : 0;
    node.board = first + racks % count;
    const double rated_watts = hardware()[node.pool].watts * kGpusPerNode;
    boards[node.board].gpus += kGpusPerNode;
    boards[node.board].base_watts += kIdleDraw * rated_watts;
    boards[node.board].limit_watts += kProvisioned * rated_watts;
  }
  for (std::size_t number = 0; number < count; ++number) {
    Board& board = boards[first + number];
    const double position = static_cast<double>(number) / static_cast<double>(count - 1);
    board.limit_watts = std::ceil(board.limit_watts / 1000) * 1000;
    board.service_watts = board.limit_watts * (kLeastServiceShare +
                                               (kMostServiceShare - kLeastServiceShare) * position);
    board.base_watts += board.service_watts;
  }
}

void Site::choose_bad_nodes(double share, Random& random) {
  // Selection sampling, which gives exactly the share asked for.
  auto wanted = static_cast<std::size_t>(std::llround(share * static_cast<double>(nodes.size())));
  for (std::size_t index = 0; index < nodes.size(); ++index) {
    if (random.below(nodes.size() - index) < wanted) {
      --wanted;
      bad_nodes.push_back(index);
      clusters[cluster_of(nodes[index])].truth.bad_nodes.push_back(nodes[index].name);
    }
  }
}

std::vector<std::size_t> Site::allocate(std::size_t pool, std::int64_t gpus, Job* job) {
  const std::int64_t per_node = std::min(gpus, kGpusPerNode);
  const auto count = static_cast<std::ptrdiff_t>(nodes_for(gpus));
  for (auto free = static_cast<std::size_t>(per_node); free <= kGpusPerNode; ++free) {
    const std::vector<std::size_t>& vacant = pools[pool].vacancies[free];
    if (std::ssize(vacant) < count) {
      continue;
    }
    std::vector<std::size_t> held(vacant.end() - count, vacant.end());
    std::ranges::sort(held);
    for (const std::size_t node : held) {
      change_free_gpus(node, -per_node);
      nodes[node].jobs.push_back(job);
    }
    return held;
  }
  return {};
}

void Site::release(const std::vector<std::size_t>& held, std::int64_t gpus, Job* job) {
  for (const std::size_t node : held) {
    change_free_gpus(node, std::min(gpus, kGpusPerNode));
    std::erase(nodes[node].jobs, job);
  }
}

void Site::set_in_service(std::size_t node, bool in_service) {
  unlist_vacancy(node);
  std::size_t& count = pools[nodes[node].pool].nodes_in_service;
  count -= nodes[node].in_service ? 1 : 0;
  count += in_service ? 1 : 0;
  nodes[node].in_service = in_service;
  list_vacancy(node);
}

void Site::change_free_gpus(std::size_t node, std::int64_t change) {
  unlist_vacancy(node);
  nodes[node].free_gpus += change;
  list_vacancy(node);
}

void Site::list_vacancy(std::size_t node) {
  if (Node& listed = nodes[node]; listed.in_service) {
    auto& vacant = pools[listed.pool].vacancies[static_cast<std::size_t>(listed.free_gpus)];
    listed.vacancy_slot = vacant.size();
    vacant.push_back(node);
  }
}

void Site::unlist_vacancy(std::size_t node) {
  if (const Node& listed = nodes[node]; listed.in_service) {
    auto& vacant = pools[listed.pool].vacancies[static_cast<std::size_t>(listed.free_gpus)];
    nodes[vacant.back()].vacancy_slot = listed.vacancy_slot;
    vacant[listed.vacancy_slot] = vacant.back();
    vacant.pop_back();
  }
}

}  // namespace fleetpulse::simulator
