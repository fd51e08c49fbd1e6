#include "answers/reliability/interruptions.h"

#include <map>
#include <numeric>

#include "answers/goodput/ledgers.h"
#include "models/goodput/ledger.h"
#include "models/goodput/running_attempt.h"
#include "state/tables/schema.h"
#include "state/tables/totals.h"

namespace fleetpulse::answers {

using state::Name;

TimeRange recent_days(const state::Snapshot& snapshot) {
  const Time today = floor_to(snapshot.now, kDay);
  return {today - kReliabilityHorizon, today + kDay};
}

double JobInterruption::cost_gpu_hours() const {
  return goodput::to_gpu_hours(
      std::accumulate(cost.values.begin(), cost.values.end(), goodput::GpuTime{0}));
}

void visit_interruptions(const state::Snapshot& snapshot, std::string_view cluster, TimeRange range,
                         const std::function<void(JobInterruption&&)>& visit) {
  state::kInterruptions.scan(snapshot.store, state::kInterruptions.during(cluster, range),
                             [&](Time, Name job, state::AttemptIndex attempt, std::int64_t,
                                 state::InterruptionRecord&& record) {
                               visit({std::move(record), std::string{job}, attempt});
                             });
}

void visit_totals_by_size(
    const state::Snapshot& snapshot, const std::string& cluster, TimeRange range,
    const std::function<void(std::string_view, double, const goodput::Totals&)>& visit) {
  const StoredAndRagged parts{parts_of(widened(snapshot, cluster, range), {}), kDay};
  JobFinder{snapshot, cluster}.visit_attempts(
      parts.ragged, goodput::Ledger::kAllTime,
      [&](std::string_view, const goodput::Account& account, Time, const goodput::Totals& totals) {
        visit(account.attempt.descriptors.hardware, state::size_band_of(account.attempt), totals);
      });
  if (parts.stored.empty()) {
    return;
  }
  const TimeRange days = parts.stored.front();
  state::kDailyTotalsBySize.scan(
      snapshot.store, state::kDailyTotalsBySize.during(cluster, days),
      [&](Time, Name hardware, std::int64_t size_band, const goodput::Totals& totals) {
        visit(hardware, static_cast<double>(size_band), totals);
      });

  std::map<std::pair<std::string_view, double>, goodput::Ledger> tails;
  for (const auto& running : snapshot.clusters.at(cluster).running) {
    const goodput::Attempt& attempt = running->account->attempt;
    goodput::Ledger& ledger =
        tails
            .try_emplace({attempt.descriptors.hardware, state::size_band_of(attempt)},
                         goodput::Ledger::kAllTime, days)
            .first->second;
    for (const goodput::Slice& slice : running->tail(snapshot.now, snapshot.site->rules,
                                                     snapshot.clusters.at(cluster).info.silence)) {
      ledger.book(slice, *running->account);
    }
  }
  for (const auto& [key, ledger] : tails) {
    visit(key.first, key.second, ledger.sum());
  }
}

}  // namespace fleetpulse::answers
