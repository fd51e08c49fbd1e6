#include "state/tables/waits.h"

#include <utility>

#include "state/tables/schema.h"

namespace fleetpulse::state {

using goodput::Wait;

std::vector<Wait> load_waits(const View& view, JobKey key, std::size_t first) {
  std::vector<Wait> waits;
  kWaits.scan(view,
              kWaits.starting_at(WaitIndex{static_cast<std::int64_t>(first)}, key.cluster, key.job),
              [&](Name, WaitIndex, Wait&& wait) { waits.push_back(std::move(wait)); });
  return waits;
}

void replace_waits(Store& store, JobKey key, std::size_t first, std::span<const Wait> withdrawn,
                   std::span<const Wait> waits) {
  for (auto index = WaitIndex{static_cast<std::int64_t>(first)}; const Wait& wait : withdrawn) {
    kWaits.erase(store, key.cluster, key.job, index);
    kWaitsByEnd.erase(store, key.cluster, wait.to, key.job, index++);
  }
  for (auto index = WaitIndex{static_cast<std::int64_t>(first)}; const Wait& wait : waits) {
    kWaits.put(store, key.cluster, key.job, index, wait);
    kWaitsByEnd.put(store, key.cluster, wait.to, key.job, index++, wait.from);
  }
}

void visit_waits(const View& view, Name cluster, TimeRange range,
                 const std::function<void(Name, Wait&&)>& visit) {
  kWaitsByEnd.scan(view, kWaitsByEnd.starting_at(range.from, cluster),
                   [&](Time, Name job, WaitIndex index, Time from) {
                     if (from < range.to) {
                       visit(job, kWaits.get(view, cluster, job, index).value());
                     }
                   });
}

}  // namespace fleetpulse::state
