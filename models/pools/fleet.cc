#include "models/pools/fleet.h"

#include <algorithm>
#include <cmath>
#include <tuple>
#include <utility>

#include "models/hardware.h"
#include "models/pools/find_hardware.h"

namespace fleetpulse::pools {
namespace {

/// The one of a cluster's pools that a job which asks for `hardware` would run on, or null.
const Pool* pool_with(std::span<const Pool> pools, const std::string& hardware) {
  if (pools.size() == 1 && (hardware.empty() || pools.front().hardware.empty())) {
    return pools.data();
  }
  // The names are nearly always equal, and folding their case would copy each for every option.
  auto found = std::ranges::find(pools, hardware, &Pool::hardware);
  if (found == pools.end()) {
    found = find_hardware(pools, hardware, &Pool::hardware);
  }
  return found == pools.end() ? nullptr : &*found;
}

auto appeal_of(const Offer& offer) {
  return std::tuple{offer.fits, offer.wait_s ? -offer.wait_s->p50 : -HUGE_VAL, offer.free_gpus};
}

}  // namespace

Fleet::Fleet(std::vector<Pool> pools, Names clusters, const std::set<std::string>& other_hardware)
    : pools_(std::move(pools)), clusters_(std::move(clusters)) {
  for (std::size_t index = 0; index < pools_.size(); ++index) {
    for (const std::string& type : pools_[index].types) {
      pools_by_hardware_.emplace(fold_case(type), index);
    }
  }
  for (const std::string& type : other_hardware) {
    other_hardware_.insert(fold_case(type));
  }
}

std::span<const Pool> Fleet::pools(std::string_view cluster) const {
  if (cluster.empty()) {
    return pools_;
  }
  return std::ranges::equal_range(pools_, cluster, {},
                                  [](const Pool& pool) { return std::string_view{pool.cluster}; });
}

std::optional<Offer> Fleet::offer(std::string_view cluster, const Descriptors& job,
                                  std::optional<double> gpu_watts, Time now,
                                  const PromiseSource& promised) const {
  const std::span<const Pool> choice = pools(cluster);
  if (choice.empty()) {
    return std::nullopt;
  }
  const Job waiting = Job::of(job);
  const auto offer_of = [&](const Pool& pool) {
    return pool.offer(waiting, now, promised(pool.key()), gpu_watts);
  };
  if (!cluster.empty()) {
    if (const Pool* pool = pool_with(choice, job.hardware)) {
      return offer_of(*pool);
    }
    return choice.front().is_hardware_stated && !job.hardware.empty()
               ? std::optional{Offer{.cluster = choice.front().cluster}}
               : std::nullopt;
  }
  const std::string hardware = fold_case(job.hardware);
  std::optional<Offer> best;
  for (auto [each, end] = pools_by_hardware_.equal_range(hardware); each != end; ++each) {
    const Offer next = offer_of(pools_[each->second]);
    if (!best || appeal_of(next) > appeal_of(*best)) {
      best = next;
    }
  }
  return best && !best->fits && other_hardware_.contains(hardware) ? std::nullopt : best;
}

}  // namespace fleetpulse::pools
