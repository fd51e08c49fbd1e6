#include "models/pools/pool.h"

#include <algorithm>
#include <cmath>

namespace fleetpulse::pools {

learning::Key Pool::key() const {
  return learning::combine(learning::key_of(cluster), learning::key_of(hardware));
}

Situation Pool::situation_for(const Job& job, Time now) const {
  // Scattered GPUs leave the job at least one short, so that it waits for a running job to end.
  const double usable = free.jobs_that_fit(job.gpus) > 0
                            ? free.total
                            : std::min(free.total, std::max(job.gpus - 1, 0.));
  return {load, now, gpus, usable};
}

std::optional<runtime::Quantiles> Pool::wait_s(const Job& job, Time now, double waited_s) const {
  if (job.gpus > gpus) {
    return std::nullopt;
  }
  return history->waits.predict(job, situation_for(job, now), waited_s);
}

Offer Pool::offer(const Job& job, Time now, Demand promised,
                  std::optional<double> gpu_watts) const {
  Offer offer{.pool = key(),
              .cluster = cluster,
              .installed_gpus = installed_gpus,
              .free_gpus = free.total,
              .fits = job.gpus <= installed_gpus,
              .wait_s = wait_s(job, now),
              .usual_runtime_s = history->waits.usual_runtime_s(job)};
  if (offer.wait_s && promised.gpus > 0) {
    // A pool's history may hold no such burst, so the delay is worked out and not learned.
    const Situation situation = situation_for(job, now);
    const double delay_s = std::round(
        std::max(situation.wait_in_turn_s(job, promised) - situation.wait_in_turn_s(job), 0.));
    const auto [p10, p50, p90] = *offer.wait_s;
    offer.wait_s = {p10 + std::round(delay_s / kInTurnSpread), p50 + delay_s,
                    p90 + delay_s * kInTurnSpread};
    offer.is_promised_away = situation.has_room_for(job) && !situation.has_room_for(job, promised);
  }
  if (usable_watts && gpu_watts > 0. && offer.fits) {
    // GPUs that the job takes over from other jobs already draw their power.
    offer.has_power = std::min(job.gpus, free.total) * *gpu_watts <= *usable_watts + 1;
  }
  return offer;
}

}  // namespace fleetpulse::pools
