#include "daemon/predict/pool_watcher.h"

#include <fmt/core.h>
#include <pthread.h>

#include <algorithm>
#include <condition_variable>
#include <numeric>
#include <tuple>

#include "answers/pools/pools.h"
#include "base/log.h"
#include "base/threads/cpu_time.h"
#include "daemon/service/precedence.h"

namespace fleetpulse::predict {
namespace {

/// Changes with each event and each reload, and otherwise once a minute.
auto version_of(const state::Snapshot& snapshot) {
  const auto& events = snapshot.counters.events;
  return std::tuple{std::reduce(events.begin(), events.end()), snapshot.site,
                    floor_to(snapshot.now, kMinute)};
}

}  // namespace

void PoolWatcher::start(std::function<bool()> has_backlog) {
  if (snapshots_ && !thread_.joinable()) {
    thread_ = std::jthread{[this, has_backlog = std::move(has_backlog)](
                               const std::stop_token& stop) { watch(stop, has_backlog); }};
  }
}

std::shared_ptr<const pools::Fleet> PoolWatcher::fleet() {
  std::call_once(first_renewal_, [this] { renew(); });
  was_asked_ = true;
  return fleet_.get();
}

void PoolWatcher::watch(const std::stop_token& stop, const std::function<bool()>& has_backlog) {
  using std::chrono::steady_clock;
  constexpr std::chrono::milliseconds kPeriod{100};
  // Renewals take 5% of a core while look-ups come, and 0.5% while none does.
  constexpr int kRestWhenAsked = 20;
  constexpr int kRestWhenIdle = 200;
  std::call_once(first_renewal_, [this] { renew(); });
  pthread_setname_np(pthread_self(), "pools");
  service::take_precedence(service::Precedence::kAfterLookups);
  decltype(version_of(*snapshots_())) seen;
  steady_clock::time_point renewed_at;
  std::array<std::chrono::nanoseconds, 2> costs{};  // One that had to learn a model is no guide.
  Mutex mutex;
  const Lock lock{mutex};
  std::condition_variable_any sleeper;
  while (!sleeper.wait_for(mutex, stop, kPeriod, [&] { return stop.stop_requested(); })) {
    const auto rest = std::ranges::min(costs) * (was_asked_ ? kRestWhenAsked : kRestWhenIdle);
    const auto snapshot = snapshots_();
    if (snapshot && version_of(*snapshot) != seen && steady_clock::now() >= renewed_at + rest &&
        !has_backlog()) {
      seen = version_of(*snapshot);
      was_asked_ = false;
      const auto began = thread_cpu_time();
      renew();
      costs = {costs[1], thread_cpu_time() - began};
      renewed_at = steady_clock::now();
    }
  }
}

/// After a failure the old picture stays.
void PoolWatcher::renew() {
  try {
    if (const auto snapshot = snapshots_ ? snapshots_() : nullptr) {
      fleet_.set(std::make_shared<const pools::Fleet>(answers::fleet_of_pools(*snapshot)));
    }
  } catch (const std::exception& error) {
    log(LogLevel::kWarning, fmt::format("Could not read the pools: {}", error.what()));
  }
}

}  // namespace fleetpulse::predict
