#pragma once

// Replays a trace on pools of several hardware types, and routes each job as it is submitted.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/enum_names.h"
#include "models/routing/extra_wait.h"
#include "models/share/replay.h"
#include "models/throughput/sample.h"

namespace fleetpulse::routing {

/// How a job's hardware is ranked. The last three go by the cost of its work, and differ in what
/// they take its speed to be.
enum class Route : std::uint8_t {
  kAsked,      ///< It stays on the hardware that it really ran on, if that can hold it.
  kCheapest,   ///< By the price of a GPU-hour.
  kTable,      ///< The median rate per GPU of its model type on that hardware.
  kPredicted,  ///< What `/v1/predict` would say.
  kOracle,     ///< Its measured rate, even if that was measured later.
};

struct PoolSize {
  std::string hardware;  ///< Canonical.
  double gpus = 0;
};

struct Routing {
  std::string cluster;
  std::vector<PoolSize> pools;       ///< Not empty.
  std::vector<PoolSize> real_pools;  ///< Before a what-if changed their sizes.
  std::string untyped_hardware;      ///< What jobs that name no type are taken to have run on.
  Route route = Route::kAsked;
  double max_extra_wait_s = kDefaultMaxExtraWaitS;
  /// Every attempt with a rate. A job can move to a type on which its setup has one, and its
  /// runtime changes by the ratio of the median rates.
  std::vector<throughput::Sample> measured;
  /// Attempts that are not replayed, oldest first. A route learns of each at its real end.
  std::vector<throughput::Sample> background;
};

struct PoolOutcome {
  PoolSize size;
  std::int64_t jobs = 0;
  double gpu_hours = 0;
  std::optional<double> cost;  ///< At each attempt's start. Absent if a price was not known.
  std::vector<double> waits_s;
};

struct RoutedOutcome {
  Route route{};
  std::int64_t movable_jobs = 0;  ///< Those that could run in a pool of another type.
  std::int64_t moved_jobs = 0;
  std::vector<PoolOutcome> pools;
  std::vector<double> completions_s;  ///< From each job's submission to its finish.
};

struct RoutedReplay {
  share::Replay replay;
  RoutedOutcome outcome;
};

struct LeftOut {
  std::size_t jobs = 0;
  std::vector<share::TraceJob> stranded;  ///< Those of them that the real pools could run.
};

/// Removes the jobs that fit neither the pool of their hardware nor one that they can move to. They
/// are the same under every route, so that routes can be compared.
LeftOut remove_jobs_without_pool(std::vector<share::TraceJob>& trace, const Routing& routing,
                                 const HardwareCatalog& catalog);

/// As `share::replay`, after `remove_jobs_without_pool`. Afterwards `trace` has the hardware and
/// runtime that each job got.
RoutedReplay replay_routed(std::span<share::TraceJob> trace, const Routing& routing,
                           share::Policy policy, const share::BudgetTree& tree, const Site& site,
                           Time measure_until = kDistantFuture);

}  // namespace fleetpulse::routing

template <>
inline constexpr auto fleetpulse::kNames<fleetpulse::routing::Route> =
    names("asked", "cheapest", "table", "predicted", "oracle");
