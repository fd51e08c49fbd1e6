#include "state/totals.h"

#include <absl/hash/hash.h>

#include <algorithm>
#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "models/reliability/goodput_forecast.h"
#include "state/schema.h"

namespace fleetpulse::state {
namespace {

using goodput::Labels;
using goodput::Totals;

const TotalsTable& table_of(Duration period, Detail detail) {
  static constexpr std::array kHourly{kHourlyTotalsByClass, kHourlyTotalsByTeam,
                                      kHourlyTotalsByUser};
  static constexpr std::array kDaily{kDailyTotalsByClass, kDailyTotalsByTeam, kDailyTotalsByUser};
  return (period == kHour ? kHourly : kDaily)[static_cast<std::size_t>(detail)];
}

LabelNames down_to(Detail detail, LabelNames names) {
  const auto [hardware, job_class, team, user] = names;
  return {hardware, job_class, detail >= Detail::kTeam ? team : Name{},
          detail >= Detail::kUser ? user : Name{}};
}

/// What one ledger adds to one period.
struct Change {
  Time period;
  std::size_t rank;  ///< Rises with the labels.
  const Labels* labels;
  const Totals* totals;

  std::pair<Time, LabelNames> row(Detail detail) const {
    return {period,
            down_to(detail, {labels->hardware, labels->job_class, labels->team, labels->user})};
  }
};

void add_to_row(Store& store, const std::string& key, Totals change) {
  if (change == Totals{}) {
    return;
  }
  if (const std::optional<std::string> stored = store.view().get(key)) {
    change += decode<Totals>(*stored);
  }
  if (change == Totals{}) {
    store.erase(key);
  } else {
    store.put(key, encode(change));
  }
}

/// In order of key, so that the changes to a row are adjacent, and the store's trees stay in cache.
void add_to_tables(std::vector<Change>& changes, Duration period, Store& store, Name cluster) {
  for (Change& change : changes) {
    change.period = floor_to(change.period, period);
  }
  std::ranges::sort(changes, {}, [](const Change& one) { return std::pair{one.period, one.rank}; });
  for (const Detail detail : {Detail::kClass, Detail::kTeam, Detail::kUser}) {
    for (auto next = changes.begin(); next != changes.end();) {
      const auto row = next->row(detail);
      Totals sum;
      for (; next != changes.end() && next->row(detail) == row; ++next) {
        sum += *next->totals;
      }
      const auto [hardware, job_class, team, user] = row.second;
      add_to_row(store,
                 table_of(period, detail).key(cluster, row.first, hardware, job_class, team, user),
                 sum);
    }
  }
}

}  // namespace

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
  std::vector<const decltype(ledgers_)::value_type*> ledgers;
  ledgers.reserve(ledgers_.size());
  for (const auto& entry : ledgers_) {
    ledgers.push_back(&entry);
  }
  std::ranges::sort(ledgers, {}, [](const auto* entry) -> const Key& { return entry->first; });

  std::vector<Change> changes;
  std::map<std::tuple<Time, Name, std::int64_t>, Totals> by_size;
  for (const auto* const entry : ledgers) {
    const auto& [labels, size_band] = entry->first;
    for (const auto& [hour, change] : entry->second.periods()) {
      if (change != Totals{}) {
        changes.push_back({hour, changes.size(), &labels, &change});
        by_size[{floor_to(hour, kDay), labels.hardware, size_band}] += change;
      }
    }
  }
  add_to_tables(changes, kHour, store, cluster);
  add_to_tables(changes, kDay, store, cluster);
  for (const auto& [key, change] : by_size) {
    const auto [day, hardware, size_band] = key;
    add_to_row(store, kDailyTotalsBySize.key(cluster, day, hardware, size_band), change);
  }
  ledgers_.clear();
}

LabelNames label_names(const Descriptors& job, Detail detail) {
  return down_to(detail, {job.hardware, job.job_class, job.team, job.user});
}

DaysAndHours::DaysAndHours(TimeRange range)
    : days{ceil_to(range.from, kDay), floor_to(range.to, kDay)} {
  if (days.empty()) {
    days = {range.to, range.to};
  }
  hours_before = {range.from, days.from};
  hours_after = {days.to, range.to};
}

void scan_totals(const View& view, Name cluster, const TotalsQuery& query,
                 const std::function<void(Time, const Labels&, const Totals&)>& visit) {
  Labels labels;
  const auto scan = [&](Duration period, TimeRange range) {
    if (range.empty()) {
      return;
    }
    const TotalsTable& table = table_of(period, query.detail);
    table.scan(view, table.during(cluster, range),
               [&](Time start, Name hardware, Name job_class, Name team, Name user,
                   const Totals& totals) {
                 labels.hardware = hardware;
                 labels.job_class = job_class;
                 labels.team = team;
                 labels.user = user;
                 visit(start, labels, totals);
               });
  };

  if (query.needs_hours) {
    scan(kHour, query.range);
    return;
  }
  const DaysAndHours parts{query.range};
  scan(kHour, parts.hours_before);
  scan(kDay, parts.days);
  scan(kHour, parts.hours_after);
}

}  // namespace fleetpulse::state
