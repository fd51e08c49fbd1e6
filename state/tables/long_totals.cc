#include "state/tables/long_totals.h"

#include "state/tables/codec.h"

namespace fleetpulse::state {
namespace {

void add_change(goodput::Totals& sum, const goodput::Totals& change) {
  sum += change;
}

void add_change(DayOfHours& sum, const DayOfHours& change) {
  for (std::size_t hour = 0; hour < sum.size(); ++hour) {
    sum[hour].first += change[hour].first;
    sum[hour].second += change[hour].second;
  }
}

template <class Value, class... Parts>
void add_changes(Store& store, Name cluster, const Table<Value, Parts...>& table,
                 std::map<std::tuple<Parts...>, Value>& changes) {
  for (auto& [parts, sum] : changes) {
    if (sum == Value{}) {
      continue;
    }
    const std::string key =
        std::apply([&](Parts... each) { return table.key(cluster, each...); }, parts);
    if (const std::optional<std::string> stored = store.view().get(key)) {
      add_change(sum, decode<Value>(*stored));
    }
    if (sum == Value{}) {
      store.erase(key);
    } else {
      store.put(key, encode(sum));
    }
  }
}

}  // namespace

template <>
std::string encode(const DayOfHours& value) {
  std::string bytes;
  Writer{bytes}.write(value);
  return bytes;
}

template <>
DayOfHours decode(std::string_view bytes) {
  return Parser{bytes}.read<DayOfHours>();
}

void LongTotalsWriter::add_hour(Time hour, const goodput::Labels& labels,
                                const goodput::Totals& change) {
  const Time day = floor_to(hour, kDay);
  auto& [allocated, queued] = of_teams_[{day, labels.team, labels.hardware}]
                                       [static_cast<std::size_t>((hour - day) / kHour)];
  allocated += change.allocated;
  queued += change.queued;
}

void LongTotalsWriter::add_day(Time day, const goodput::Labels& labels, bool has_run,
                               const goodput::Totals& change) {
  of_users_[{floor_to(day, kLongPeriod), labels.user}] += change;
  if (!has_run) {
    without_run_[{day}] += change;
  }
}

void LongTotalsWriter::write(Store& store, Name cluster) && {
  add_changes(store, cluster, kHoursOfTeams, of_teams_);
  add_changes(store, cluster, kLongTotalsByUser, of_users_);
  add_changes(store, cluster, kDailyTotalsWithoutRun, without_run_);
}

}  // namespace fleetpulse::state
