#include "answers/pools/pools.h"

#include <algorithm>
#include <iterator>
#include <limits>
#include <map>
#include <memory>

#include "answers/power/stranding.h"
#include "answers/prediction/runtimes.h"
#include "answers/share/cluster_history.h"
#include "answers/share/queue.h"
#include "models/pools/survey.h"
#include "state/fold/memo.h"
#include "state/tables/waits.h"

namespace fleetpulse::answers {
namespace {

using state::Snapshot;

/// The jobs that have passed through one cluster's pools.
struct ClusterPassages {
  struct OfPool {
    std::vector<pools::Passage> passages;
    std::set<std::string> hardware;
  };

  explicit ClusterPassages(share::ClusterState nodes)
      : cluster(std::move(nodes)), division(cluster), by_pool(division.hardware().size()) {}

  OfPool& pool_of(const std::string& hardware) { return by_pool[division.pool_of(hardware)]; }

  share::ClusterState cluster;
  pools::Division division;
  std::vector<OfPool> by_pool;
  Time first_start = kDistantFuture;
};

/// Jobs that gave up or still wait were in the queue too, and their waits are known to be long.
void add_unstarted(const Snapshot& snapshot, const std::string& cluster, ClusterPassages& all) {
  state::visit_waits(
      snapshot.store, cluster, {.from = all.first_start},
      [&](state::Name, const goodput::Wait& wait) {
        all.pool_of(snapshot.site->hardware.canonical(wait.descriptors.hardware))
            .passages.push_back(
                {.job = pools::Job::of(wait.descriptors), .submitted = wait.from, .left = wait.to});
      });
  for (const share::WaitingJob& job : waiting_jobs(snapshot, cluster)) {
    if (job.blocked_by.empty()) {
      all.pool_of(job.descriptors.hardware)
          .passages.push_back({.job = pools::Job::of(job.descriptors), .submitted = job.since});
    }
  }
}

std::map<std::string, ClusterPassages> passages_of(const Snapshot& snapshot,
                                                   std::size_t max_attempts) {
  std::map<std::string, ClusterPassages> clusters;
  for (const runtime::Attempt& attempt : newest_attempts(snapshot, max_attempts)) {
    if (attempt.descriptors.gpus.value_or(0) <= 0) {
      continue;
    }
    auto found = clusters.find(attempt.cluster);
    if (found == clusters.end()) {
      found =
          clusters.emplace(attempt.cluster, cluster_with_nodes(snapshot, attempt.cluster)).first;
    }
    ClusterPassages& all = found->second;
    ClusterPassages::OfPool& pool = all.pool_of(attempt.descriptors.hardware);
    pool.hardware.insert(attempt.descriptors.hardware);
    pool.passages.push_back(
        {pools::Job::of(attempt.descriptors),
         attempt.is_wait_known ? std::optional{attempt.submitted} : std::nullopt, attempt.started,
         attempt.ended});
    all.first_start = std::min(all.first_start, attempt.started);
  }
  for (auto& [cluster, all] : clusters) {
    add_unstarted(snapshot, cluster, all);
  }
  return clusters;
}

struct PoolHistories {
  /// By cluster, and the pool's name in its Division.
  std::map<std::pair<std::string, std::string>, std::shared_ptr<const pools::PoolHistory>> by_pool;
  std::set<std::string> other_hardware;  ///< What has run in clusters of unknown size.
};

PoolHistories learn_histories(const Snapshot& snapshot) {
  PoolHistories histories;
  for (auto& [name, all] : passages_of(snapshot, runtime::kMaxAttempts)) {
    if (!all.cluster.gpus) {
      histories.other_hardware.merge(all.by_pool.front().hardware);
      continue;
    }
    const std::map<std::string, double> gpus = share::gpus_by_hardware(all.cluster);
    for (const std::string& hardware : all.division.hardware()) {
      const ClusterPassages::OfPool& pool = all.pool_of(hardware);
      const double size = gpus.size() > 1 ? gpus.at(hardware) : *all.cluster.gpus;
      histories.by_pool[{name, hardware}] = std::make_shared<const pools::PoolHistory>(
          pools::PoolHistory{pools::WaitPredictor::replay(pool.passages, size), pool.hardware});
    }
  }
  return histories;
}

/// Fetches the histories at most once, and only if a cluster has a pool.
class PoolReader {
 public:
  explicit PoolReader(const Snapshot& snapshot) : snapshot_(snapshot) {}

  std::vector<pools::Pool> read(const pools::Fleet::Names& clusters) {
    std::vector<pools::Pool> found;
    for (const std::string& cluster : clusters) {
      append_pools(cluster, found);
    }
    return found;
  }

  const PoolHistories& histories() {
    if (!histories_) {
      histories_ = snapshot_.memo->get("pool histories", snapshot_, &learn_histories);
    }
    return *histories_;
  }

 private:
  void append_pools(const std::string& name, std::vector<pools::Pool>& all) {
    share::ClusterState cluster = cluster_with_nodes(snapshot_, name);
    if (!cluster.gpus) {
      return;
    }
    if (snapshot_.clusters.contains(name)) {
      add_jobs_with_median_ends(snapshot_, cluster);
    }
    const auto history_of = [&](const std::string& hardware) {
      const auto found = histories().by_pool.find({name, hardware});
      return found == histories().by_pool.end() ? no_history() : found->second;
    };
    std::ranges::move(
        pools::survey(cluster, power_now(snapshot_, name), *snapshot_.site, history_of),
        std::back_inserter(all));
  }

  static std::shared_ptr<const pools::PoolHistory> no_history() {
    static const auto none = std::make_shared<const pools::PoolHistory>();
    return none;
  }

  const Snapshot& snapshot_;
  std::shared_ptr<const PoolHistories> histories_;
};

}  // namespace

pools::Fleet::Names cluster_names(const Snapshot& snapshot) {
  pools::Fleet::Names names;
  for (const auto& [name, unused] : snapshot.clusters) {
    names.insert(name);
  }
  for (const auto& [name, unused] : snapshot.site->clusters) {
    names.insert(name);
  }
  return names;
}

std::vector<pools::Pool> pools_of(const Snapshot& snapshot, const pools::Fleet::Names& clusters) {
  return PoolReader{snapshot}.read(clusters);
}

pools::Fleet fleet_of_pools(const Snapshot& snapshot) {
  PoolReader reader{snapshot};
  pools::Fleet::Names clusters = cluster_names(snapshot);
  std::vector<pools::Pool> found = reader.read(clusters);
  if (found.empty()) {
    return {};
  }
  return {std::move(found), std::move(clusters), reader.histories().other_hardware};
}

std::optional<pools::Scorecard> backtest_waits(const Snapshot& snapshot) {
  std::vector<pools::Outcome> outcomes;
  for (const auto& [name, all] : passages_of(snapshot, std::numeric_limits<std::size_t>::max())) {
    for (const ClusterPassages::OfPool& pool : all.by_pool) {
      pools::WaitPredictor::replay(pool.passages, 0, &outcomes);
    }
  }
  return pools::summarize(outcomes);
}

}  // namespace fleetpulse::answers
