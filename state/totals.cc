#include "state/totals.h"

#include <absl/container/flat_hash_map.h>
#include <absl/hash/hash.h>

#include <string>

#include "models/reliability/goodput_forecast.h"
#include "state/schema.h"

namespace fleetpulse::state {

using goodput::Labels;
using goodput::Totals;

double size_band_of(const goodput::Attempt& attempt) {
  return reliability::size_band(attempt.is_of_pods ? attempt.descriptors.gpus.value_or(0)
                                                   : attempt.sizes.front().gpus);
}

std::size_t PendingTotals::Hash::operator()(const Key& key) const {
  const auto& [labels, size_band] = key;
  return absl::HashOf(labels.hardware, labels.job_class, labels.team, labels.user, size_band);
}

goodput::Ledger& PendingTotals::ledger(const goodput::Account& account) {
  const auto size_band = static_cast<std::int64_t>(size_band_of(account.attempt));
  return ledgers_.try_emplace({account.labels(), size_band}).first->second;
}

void PendingTotals::flush(Store& store, Name cluster) {
  const auto add_to_stored = [&](const std::string& key, Totals totals) {
    if (const std::optional<std::string> stored = store.view().get(key)) {
      totals += decode<Totals>(*stored);
    }
    if (totals == Totals{}) {
      store.erase(key);
    } else {
      store.put(key, encode(totals));
    }
  };

  absl::flat_hash_map<std::string, Totals> shared_rows;
  for (const auto& [key, ledger] : ledgers_) {
    const auto& [labels, size_band] = key;
    const auto& [hardware, job_class, team, user] = labels;
    for (const auto& [hour, change] : ledger.periods()) {
      if (change == Totals{}) {
        continue;
      }
      const Time day = floor_to(hour, kDay);
      add_to_stored(kHourlyTotals.key(cluster, hour, hardware, job_class, team, user), change);
      shared_rows[kDailyTotals.key(cluster, day, hardware, job_class, team, user)] += change;
      shared_rows[kShortHourlyTotals.key(cluster, hour, hardware, job_class, {}, {})] += change;
      shared_rows[kShortDailyTotals.key(cluster, day, hardware, job_class, {}, {})] += change;
      shared_rows[kDailyTotalsBySize.key(cluster, day, hardware, size_band)] += change;
    }
  }
  for (const auto& [key, change] : shared_rows) {
    add_to_stored(key, change);
  }
  ledgers_.clear();
}

void scan_totals(const View& view, Name cluster, const TotalsQuery& query,
                 const std::function<void(Time, const Labels&, const Totals&)>& visit) {
  Labels labels;
  const auto scan = [&](const TotalsTable& table, TimeRange range) {
    if (range.empty()) {
      return;
    }
    table.scan(view, table.during(cluster, range),
               [&](Time period, Name hardware, Name job_class, Name team, Name user,
                   const Totals& totals) {
                 labels.hardware = hardware;
                 labels.job_class = job_class;
                 labels.team = team;
                 labels.user = user;
                 visit(period, labels, totals);
               });
  };

  const TotalsTable& hours = query.needs_people ? kHourlyTotals : kShortHourlyTotals;
  const TimeRange days{ceil_to(query.range.from, kDay), floor_to(query.range.to, kDay)};
  if (query.needs_hours || days.empty()) {
    scan(hours, query.range);
    return;
  }
  scan(hours, {query.range.from, days.from});
  scan(query.needs_people ? kDailyTotals : kShortDailyTotals, days);
  scan(hours, {days.to, query.range.to});
}

}  // namespace fleetpulse::state
