#include "state/tables/totals.h"

#include <absl/hash/hash.h>

#include <algorithm>
#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "models/reliability/goodput_forecast.h"
#include "state/tables/long_totals.h"
#include "state/tables/schema.h"

namespace fleetpulse::state {
namespace {

using goodput::Labels;
using goodput::Totals;

const TotalsTable& table_of(Duration period, Detail detail) {
  static constexpr std::array kHourly{kHourlyTotalsByClass, kHourlyTotalsByTeam};
  static constexpr std::array kDaily{kDailyTotalsByClass, kDailyTotalsByTeam, kDailyTotalsByUser};
  const auto index = static_cast<std::size_t>(detail);
  return period == kHour ? kHourly.at(index) : kDaily.at(index);
}

LabelNames down_to(Detail detail, LabelNames names) {
  const auto [hardware, job_class, team, user] = names;
  return {hardware, job_class, detail >= Detail::kTeam ? team : Name{},
          detail >= Detail::kUser ? user : Name{}};
}

/// What one ledger adds to one period.
struct Change {
  Time period;
  std::size_t rank;  ///< The position of `labels` in sorted order.
  const Labels* labels;
  std::int64_t size_band;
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

template <class Map>
std::vector<Change> changes_in(const Map& ledgers) {
  std::vector<const typename Map::value_type*> entries;
  entries.reserve(ledgers.size());
  for (const auto& entry : ledgers) {
    entries.push_back(&entry);
  }
  std::ranges::sort(entries, {}, [](const auto* entry) -> auto& { return entry->first; });
  std::vector<Change> changes;
  for (const auto* const entry : entries) {
    const auto& [labels, size_band] = entry->first;
    for (const auto& [period, change] : entry->second.periods()) {
      if (change != Totals{}) {
        changes.push_back({period, changes.size(), &labels, size_band, &change});
      }
    }
  }
  return changes;
}

void add_to_sizes(const std::vector<Change>& changes, Store& store, Name cluster) {
  std::map<std::tuple<Time, Name, std::int64_t>, Totals> rows;
  for (const Change& change : changes) {
    rows[{floor_to(change.period, kDay), change.labels->hardware, change.size_band}] +=
        *change.totals;
  }
  for (const auto& [key, change] : rows) {
    const auto [day, hardware, size_band] = key;
    add_to_row(store, kDailyTotalsBySize.key(cluster, day, hardware, size_band), change);
  }
}

/// Sorts the changes by key, so that those to one row are adjacent and the store's trees stay in
/// the CPU cache.
void add_to_tables(std::vector<Change>& changes, Duration period,
                   std::initializer_list<Detail> details, Store& store, Name cluster) {
  for (Change& change : changes) {
    change.period = floor_to(change.period, period);
  }
  std::ranges::sort(changes, {}, [](const Change& one) { return std::pair{one.period, one.rank}; });
  for (const Detail detail : details) {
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

Ledgers PendingTotals::ledgers(const goodput::Account& account) {
  // Days are kept apart by whether there is a run, in the place of a size band.
  Key key{account.labels(), account.attempt.descriptors.run.empty() ? 0 : 1};
  goodput::Ledger& days = by_user_.try_emplace(key, kDay).first->second;
  key.first.user.clear();
  key.second = static_cast<std::int64_t>(size_band_of(account.attempt));
  return {&by_team_.try_emplace(std::move(key), kHour).first->second, &days};
}

void PendingTotals::flush(Store& store, Name cluster) {
  std::vector<Change> changes = changes_in(by_team_);
  LongTotalsWriter long_totals;
  for (const Change& change : changes) {
    long_totals.add_hour(change.period, *change.labels, *change.totals);
  }
  add_to_sizes(changes, store, cluster);
  for (const Duration period : {kHour, kDay}) {
    add_to_tables(changes, period, {Detail::kClass, Detail::kTeam}, store, cluster);
  }
  changes = changes_in(by_user_);
  for (const Change& change : changes) {
    long_totals.add_day(change.period, *change.labels, change.size_band != 0, *change.totals);
  }
  std::move(long_totals).write(store, cluster);
  add_to_tables(changes, kDay, {Detail::kUser}, store, cluster);
  by_team_.clear();
  by_user_.clear();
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
    table.scan(
        view, table.during(cluster, range),
        [&](Time start, Name hardware, Name job_class, Name team, Name user, const Totals& totals) {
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
