#pragma once

// A pool is a cluster's GPUs of one hardware type, or all of them where nodes do not give types.

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>

#include "models/pools/free_gpus.h"
#include "models/pools/offer.h"
#include "models/pools/wait_predictor.h"

namespace fleetpulse::pools {

/// What is known of a pool's past.
struct PoolHistory {
  WaitPredictor waits;
  std::set<std::string> hardware;  ///< What its jobs have named.
};

/// A pool at one instant.
struct Pool {
  std::string cluster;
  std::string hardware;             ///< Empty if it is not known, or mixed.
  bool is_hardware_stated = false;  ///< By nodes or the configuration, and not only by jobs.
  std::set<std::string> types;      ///< `hardware`, and whatever else its jobs have named.
  double installed_gpus = 0;
  double gpus = 0;  ///< In service.
  FreeGpus free;
  std::int64_t waiting_jobs = 0;
  double waiting_gpus = 0;  ///< Without those of blocked jobs.
  std::optional<Time> waiting_since;
  std::optional<double> scattered_gpus;  ///< Absent where the nodes are not known.
  std::optional<double> headroom_watts;
  /// The headroom that the free GPUs can use, at their rated power.
  std::optional<double> usable_watts;
  Load load;
  std::shared_ptr<const PoolHistory> history;
  /// The seconds still to wait, by job. Blocked jobs are left out, and those that are too large.
  std::map<std::string, runtime::Quantiles, std::less<>> waits_s;

  learning::Key key() const;

  /// `promised` has been advised to come here, and has not arrived. `gpu_watts` is a GPU's rating.
  Offer offer(const Job& job, Time now, Demand promised = {},
              std::optional<double> gpu_watts = {}) const;

  /// Absent if too few GPUs are in service.
  std::optional<runtime::Quantiles> wait_s(const Job& job, Time now, double waited_s = 0) const;

 private:
  Situation situation_for(const Job& job, Time now) const;
};

}  // namespace fleetpulse::pools
