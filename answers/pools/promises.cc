#include "answers/pools/promises.h"

#include <cstddef>

namespace fleetpulse::answers {
namespace {

std::int64_t second_of(Promises::Clock::time_point time) {
  return time.time_since_epoch() / std::chrono::seconds{1};
}

}  // namespace

void Promises::add(learning::Key pool, pools::Demand demand, Clock::time_point now) {
  const std::int64_t number = second_of(now);
  const Lock lock{mutex_};
  Second& second = by_pool_[pool][static_cast<std::size_t>(number % kLifetimeS)];
  if (second.number != number) {
    second = {.number = number};
  }
  second.demand += demand;
}

pools::Demand Promises::on(learning::Key pool, Clock::time_point now) const {
  const std::int64_t number = second_of(now);
  pools::Demand total;
  const Lock lock{mutex_};
  if (const auto found = by_pool_.find(pool); found != by_pool_.end()) {
    for (const Second& second : found->second) {
      if (number - second.number < kLifetimeS) {
        total += second.demand;
      }
    }
  }
  return total;
}

}  // namespace fleetpulse::answers
