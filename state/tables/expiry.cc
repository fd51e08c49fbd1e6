#include "state/tables/expiry.h"

#include <algorithm>
#include <map>
#include <tuple>

#include "base/time_zone.h"
#include "models/goodput/costs.h"
#include "models/goodput/ledger.h"
#include "models/reliability/outages.h"
#include "models/reliability/waste.h"
#include "state/tables/accounts.h"
#include "state/tables/fields.h"
#include "state/tables/node_uses.h"
#include "state/tables/schema.h"
#include "state/tables/totals.h"
#include "state/tables/waits.h"

namespace fleetpulse::state {

template <>
inline constexpr auto kFields<KeptTotals> =
    std::tuple{&KeptTotals::day_end, &KeptTotals::totals, &KeptTotals::lost_to_infrastructure,
               &KeptTotals::assumed_lost};

namespace {

void add_kept(const KeptTotals& more, KeptTotals& sum) {
  sum.day_end = more.day_end;
  sum.totals += more.totals;
  sum.lost_to_infrastructure += more.lost_to_infrastructure;
  sum.assumed_lost += more.assumed_lost;
}

void add_to_kept_row(Store& store, Name cluster, Time day, const goodput::Labels& labels,
                     std::int64_t size_band, KeptTotals more) {
  const std::string key = kKeptTotals.key(cluster, day, labels.hardware, labels.job_class,
                                          labels.team, labels.user, size_band);
  if (const std::optional<std::string> stored = store.view().get(key)) {
    add_kept(decode<KeptTotals>(*stored), more);
  }
  store.put(key, encode(more));
}

/// One account's totals and losses, day by day.
class DaysOfAccount {
 public:
  DaysOfAccount(const goodput::Account& account, std::string_view zone) : account_(account) {
    for (Time time = start_of_wait(account.attempt); time <= account.attempt.end_time();) {
      time = days_.emplace_back(local_period(time, kDay, zone)).to;
    }
    ledger_ = goodput::Ledger::of_parts(days_);
    ledger_.book(account);
  }
  DaysOfAccount(const DaysOfAccount&) = delete;  // The ledger views `days_`.
  DaysOfAccount& operator=(const DaysOfAccount&) = delete;

  void book(const goodput::Slice& slice) { ledger_.book(slice, account_); }

  /// Spreads the loss evenly over `during`, as a statement does.
  void add_loss(goodput::GpuTime KeptTotals::* kind, goodput::GpuTime lost, TimeRange during) {
    for (auto day = std::ranges::upper_bound(days_, during.from, {}, &TimeRange::to);
         day != days_.end() && day->from < during.to; ++day) {
      const TimeRange part = reliability::overlap(*day, during);
      rows_[day->from].*kind += goodput::share_of(
          lost, to_seconds(part.to - part.from) / to_seconds(during.to - during.from));
    }
  }

  void write(Store& store, Name cluster) {
    for (const auto& [start, totals] : ledger_.periods()) {
      rows_[day_of(start).from].totals += totals;
    }
    for (auto& [day, row] : rows_) {
      if (row != KeptTotals{}) {
        row.day_end = day_of(day).to;
        add_to_kept_row(store, cluster, day, account_.labels(),
                        static_cast<std::int64_t>(size_band_of(account_.attempt)), row);
      }
    }
  }

 private:
  TimeRange day_of(Time time) const {
    return *std::ranges::upper_bound(days_, time, {}, &TimeRange::to);
  }

  const goodput::Account& account_;
  std::vector<TimeRange> days_;
  goodput::Ledger ledger_;
  std::map<Time, KeptTotals> rows_;
};

/// Adds what the infrastructure is assumed to have cost the attempt. Returns whether it had an
/// interruption whose cost is measured instead.
bool add_assumed_losses(const View& view, JobKey job, std::size_t index,
                        const goodput::Account& account, const Rules& rules, DaysOfAccount& days) {
  bool has_measured = false;
  std::int64_t position = 0;
  for (const goodput::Interruption& each : account.interruptions) {
    const std::optional record =
        each.repeat
            ? std::nullopt
            : kInterruptions.get(view, job.cluster, each.time, job.job,
                                 AttemptIndex{static_cast<std::int64_t>(index)}, position++);
    if (!record || !record->interruption.infrastructure) {
      continue;
    }
    has_measured |= record->is_costed;
    const Duration lost = from_seconds(
        reliability::assumed_loss_gpu_hours(1, each.time - record->attempt_start, rules) *
        to_seconds(kHour));
    if (!record->is_costed && lost > Duration::zero()) {
      days.add_loss(&KeptTotals::assumed_lost, goodput::gpu_time(record->gpus, lost),
                    {each.time - lost, each.time});
    }
  }
  return has_measured;
}

/// Absent unless they name one of `users`.
std::optional<goodput::Labels> masked_labels(std::string_view key, const ErasedUsers& users) {
  const auto [day, hardware, job_class, team, user, size_band] = kKeptTotals.parts_of(key);
  Descriptors owner;
  owner.job_class = job_class;
  owner.team = team;
  owner.user = user;
  if (!users.includes(user) || !users.mask_own(owner)) {
    return std::nullopt;
  }
  return goodput::Labels{std::string{hardware}, owner.job_class, owner.team, owner.user};
}

}  // namespace

template <>
std::string encode(const KeptTotals& value) {
  std::string bytes;
  Writer{bytes}.write(value);
  return bytes;
}

template <>
KeptTotals decode(std::string_view bytes) {
  return Parser{bytes}.read<KeptTotals>();
}

void keep_totals_of(Store& store, JobKey job, std::string_view zone, const Rules& rules) {
  for (goodput::Wait& wait : load_waits(store.view(), job)) {
    const goodput::Account account = goodput::account_of(std::move(wait));
    DaysOfAccount{account, zone}.write(store, job.cluster);
  }
  const goodput::Accounts accounts = load_accounts(store.view(), job);
  if (accounts.empty()) {
    return;
  }
  std::map<std::size_t, DaysOfAccount> days;
  bool has_measured_loss = false;
  for (std::size_t index = 0; index < accounts.size(); ++index) {
    DaysOfAccount& its = days.try_emplace(index, *accounts[index], zone).first->second;
    has_measured_loss |= add_assumed_losses(store.view(), job, index, *accounts[index], rules, its);
  }

  goodput::CostSheet sheet{accounts};
  const auto charge = [&](const goodput::Slice& slice, DaysOfAccount& owner) {
    const goodput::GpuTime before = sheet.infrastructure();
    if (has_measured_loss && slice.from >= accounts.front()->attempt.start) {
      sheet.charge(slice);
    }
    if (const goodput::GpuTime lost = sheet.infrastructure() - before; lost > 0) {
      owner.add_loss(&KeptTotals::lost_to_infrastructure, lost, {slice.from, slice.to});
    }
  };
  walk_slices_back(store.view(), job, [&](const goodput::Slice& slice) {
    DaysOfAccount& owner = days.at(goodput::account_at(accounts, slice.from));
    owner.book(slice);
    charge(slice, owner);
    return true;
  });
  for (auto& [index, its] : days) {
    const goodput::Attempt& attempt = accounts[index]->attempt;
    for (const goodput::Slice& slice : attempt.end->tail) {
      charge(slice, its);
    }
    its.write(store, job.cluster);
    if (attempt.is_misdated) {
      kKeptMisdated.put(store, job.cluster, {});
    }
  }
}

void keep_start(Store& store, Name cluster, Name node, Time time) {
  kKeptStarts.put(store, cluster, node, time, {});
  kStartsByNode.put(store, cluster, node, time, Name{}, AttemptIndex{0}, time);
}

void forget_start(Store& store, Name cluster, Name node, Time time) {
  kKeptStarts.erase(store, cluster, node, time);
  kStartsByNode.erase(store, cluster, node, time, Name{}, AttemptIndex{0});
}

void scan_kept_totals(const View& view, Name cluster, Time first_time, TimeRange range,
                      const std::function<void(const KeptRow&)>& visit) {
  KeptRow row;
  kKeptTotals.scan(
      view,
      kKeptTotals.during(cluster, {range.from <= first_time ? kDistantPast : range.from,
                                   std::max(range.from, range.to)}),
      [&](Time day, Name hardware, Name job_class, Name team, Name user, std::int64_t size_band,
          const KeptTotals& kept) {
        row.day = {std::clamp(first_time, day, kept.day_end - Duration{1}), kept.day_end};
        row.labels.hardware = hardware;
        row.labels.job_class = job_class;
        row.labels.team = team;
        row.labels.user = user;
        row.size_band = size_band;
        row.kept = kept;
        if (range.contains(row.day.from)) {
          visit(row);
        }
      });
}

std::optional<Time> first_kept_day(const View& view, Name cluster) {
  std::optional<Time> first;
  kKeptTotals.scan_keys(view, kKeptTotals.under(cluster), [&](Time day, auto...) {
    first = day;
    return false;
  });
  return first;
}

std::vector<std::string> kept_totals_within(const View& view, Name cluster, Time first_time,
                                            TimeRange range) {
  std::vector<std::string> keys;
  const KeyRange rows = kKeptTotals.under(cluster);
  view.scan(rows.from, rows.to, [&](std::string_view key, std::string_view value) {
    const Time day = std::get<Time>(kKeptTotals.parts_of(key));
    if (range.from <= std::max(day, first_time) && decode<KeptTotals>(value).day_end <= range.to) {
      keys.emplace_back(key);
    }
    return day < range.to;
  });
  return keys;
}

std::vector<std::string> kept_totals_naming(const View& view, Name cluster,
                                            const ErasedUsers& users) {
  std::vector<std::string> keys;
  const KeyRange rows = kKeptTotals.under(cluster);
  view.scan(rows.from, rows.to, [&](std::string_view key, std::string_view) {
    if (masked_labels(key, users)) {
      keys.emplace_back(key);
    }
    return true;
  });
  return keys;
}

void mask_kept_totals(Store& store, Name cluster, const ErasedUsers& users) {
  for (const std::string& key : kept_totals_naming(store.view(), cluster, users)) {
    const auto parts = kKeptTotals.parts_of(key);
    const auto kept = decode<KeptTotals>(store.view().get(key).value());
    store.erase(key);
    add_to_kept_row(store, cluster, std::get<Time>(parts), *masked_labels(key, users),
                    std::get<std::int64_t>(parts), kept);
  }
}

}  // namespace fleetpulse::state
