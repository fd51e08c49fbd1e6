#include "answers/cost/bills.h"

#include <algorithm>
#include <set>
#include <tuple>

#include "answers/activity/usage.h"
#include "answers/expiry.h"
#include "answers/goodput/ledgers.h"
#include "answers/goodput/misdated.h"
#include "answers/reliability/interruptions.h"
#include "answers/selection.h"
#include "models/cost/prices.h"
#include "models/goodput/costs.h"
#include "models/goodput/running_attempt.h"
#include "models/reliability/waste.h"
#include "state/tables/schema.h"

namespace fleetpulse::answers {
namespace {

using cost::Dimension;
using reliability::overlap;
using state::Name;

/// How far from an interruption the work that it lost, or the start-up that it caused, is sought.
constexpr Duration kReachOfInterruption = 35 * kDay;

std::string hardware_name(const Site& site, Name cluster, Name reported) {
  return reported.empty() ? site.spec_of(cluster).hardware : site.hardware.canonical(reported);
}

class BillReader {
 public:
  BillReader(const state::Snapshot& snapshot, const std::string& cluster,
             std::span<const TimeRange> periods, const cost::Grouping& by)
      : snapshot_(snapshot),
        cluster_(cluster),
        by_(by),
        range_{periods.front().from, periods.back().to},
        bills_(periods.size()) {
    for (std::size_t index = 0; index < periods.size(); ++index) {
      for (const TimeRange range : cost::spans_of_equal_rates(site(), cluster, periods[index])) {
        spans_.push_back({range, index});
        ranges_.push_back(range);
      }
    }
  }

  std::vector<cost::Bill> read(const std::optional<cost::Supply>& supply) && {
    add_held();
    add_kept();
    revise_by_samples();
    blame_infrastructure();
    if (supply) {
      add_unheld(*supply);
    }
    return std::move(bills_);
  }

 private:
  /// A part of one period in which no rate changes.
  struct Span {
    TimeRange range;
    std::size_t period = 0;
    std::map<std::string, cost::Rates> rates;
    std::map<std::string, double> held_gpu_hours;
  };

  const Site& site() const { return *snapshot_.site; }
  bool is_by(Dimension dimension) const { return std::ranges::count(by_, dimension) > 0; }

  const cost::Rates& rates_in(Span& span, const std::string& hardware) const {
    const auto [entry, is_new] = span.rates.try_emplace(hardware);
    if (is_new) {
      entry->second = cost::rates_at(site(), cluster_, hardware, span.range.from);
    }
    return entry->second;
  }

  cost::Owner owner_of(const goodput::Labels& labels, Name job) const {
    return {{{cluster_, labels.team, labels.user, hardware_name(site(), cluster_, labels.hardware),
              labels.job_class, std::string{job}}}};
  }

  auto first_span_after(Time time) {
    return std::ranges::upper_bound(spans_, time, {},
                                    [](const Span& span) { return span.range.to; });
  }

  void add(Time start, const cost::Owner& owner, const goodput::Totals& totals) {
    // A stored day may begin before the range, if nothing had happened yet.
    start = std::max(start, range_.from);
    const auto span = first_span_after(start);
    if (totals.allocated != 0 && span != spans_.end() && span->range.contains(start)) {
      const std::string& hardware = owner[Dimension::kHardware];
      // Jobs come in order of name, so `end()` is often the right insertion hint.
      cost::Charges& held = bills_[span->period].held;
      held.try_emplace(held.end(), owner.grouped(by_))
          ->second.add(totals, rates_in(*span, hardware));
      span->held_gpu_hours[hardware] += goodput::to_gpu_hours(totals.allocated);
    }
  }

  void add_held() {
    if (is_by(Dimension::kJob)) {
      JobFinder{snapshot_, cluster_}.visit_attempts(ranges_, goodput::Ledger::kAllTime,
                                                    [&](Name job, const goodput::Account& account,
                                                        Time start, const goodput::Totals& totals) {
                                                      add(start, owner_of(account.labels(), job),
                                                          totals);
                                                    });
      return;
    }
    std::vector<Time> cuts;
    for (const TimeRange range : ranges_) {
      cuts.insert(cuts.end(), {range.from, range.to});
    }
    const auto detail = is_by(Dimension::kUser) ? state::Detail::kUser : state::Detail::kTeam;
    visit_totals(
        snapshot_, cluster_, {.range = range_, .detail = detail}, goodput::Ledger::kAllTime,
        [&](Time start, const goodput::Labels& labels, const goodput::Totals& totals) {
          add(start, owner_of(labels, {}), totals);
        },
        cuts);
  }

  void add_kept() {
    if (is_by(Dimension::kJob)) {
      require_detail(snapshot_, cluster_, range_.from);
    }
    for (const Span& span : spans_) {
      visit_kept_totals(snapshot_, cluster_, span.range, [&](const state::KeptRow& row) {
        const cost::Owner owner = owner_of(row.labels, {});
        const TimeRange start{row.day.from, row.day.from + Duration{1}};
        add(start.from, owner, row.kept.totals);
        if (const goodput::GpuTime lost = row.kept.lost_to_infrastructure; lost > 0) {
          blame(owner, goodput::to_gpu_hours(lost), start, /*is_assumed=*/false);
        }
        if (const goodput::GpuTime lost = row.kept.assumed_lost; lost > 0) {
          blame(owner, goodput::to_gpu_hours(lost), start, /*is_assumed=*/true);
        }
      });
    }
  }

  void revise_by_samples() {
    visit_usage(snapshot_, cluster_, ranges_, [&](const UsageEntry& entry) {
      Span& span = *first_span_after(entry.start);
      const cost::Owner owner = owner_of(entry.account.labels(), entry.job);
      bills_[span.period].held[owner.grouped(by_)].revise(
          entry.usage, entry.totals, rates_in(span, owner[Dimension::kHardware]));
    });
  }

  /// Spreads the loss evenly over `during`, so that it is priced and billed when it was held.
  void blame(const cost::Owner& owner, double gpu_hours, TimeRange during, bool is_assumed) {
    for (auto span = first_span_after(during.from);
         span != spans_.end() && span->range.from < during.to; ++span) {
      const TimeRange part = overlap(span->range, during);
      cost::Charges& held = bills_[span->period].held;
      if (const auto charge = held.find(owner.grouped(by_)); charge != held.end()) {
        charge->second.blame_infrastructure(
            gpu_hours * to_hours(part.to - part.from) / to_hours(during.to - during.from),
            rates_in(*span, owner[Dimension::kHardware]), is_assumed);
      }
    }
  }

  /// A stored interruption has its cost but not when that was run up, so the job is read again.
  void blame_slices_of(const JobFinder& finder, const std::string& name) {
    StoredJob job = finder.load(name);
    job.running = nullptr;  // Incidents leave out a running attempt's tail too.
    goodput::CostSheet sheet{job.accounts};
    const auto charge = [&](const goodput::Slice& slice, std::size_t attempt) {
      if (slice.from >= range_.to || slice.from < job.accounts.front()->attempt.start) {
        return;
      }
      const goodput::GpuTime before = sheet.infrastructure();
      sheet.charge(slice);
      if (const goodput::GpuTime lost = sheet.infrastructure() - before; lost > 0) {
        blame(owner_of(job.accounts[attempt]->labels(), name), goodput::to_gpu_hours(lost),
              {slice.from, slice.to}, /*is_assumed=*/false);
      }
    };
    finder.visit_slices(job, range_.from, charge);
    for (std::size_t attempt = 0; attempt < job.accounts.size(); ++attempt) {
      if (const auto& end = job.accounts[attempt]->attempt.end) {
        for (const goodput::Slice& slice : end->tail) {
          charge(slice, attempt);
        }
      }
    }
  }

  void blame_infrastructure() {
    std::set<std::string> jobs;
    const auto take = [&](const JobInterruption& stop) {
      if (!stop.interruption.infrastructure ||
          stop.attempt_start >= range_.to + kReachOfInterruption) {
        return;
      }
      const Time time = stop.interruption.time;
      if (stop.is_costed) {
        jobs.insert(stop.job);
      } else if (const double hours = reliability::assumed_loss_gpu_hours(
                     1, time - stop.attempt_start, site().rules);
                 hours > 0) {
        blame(owner_of(stop.labels, stop.job), stop.gpus * hours,
              {time - from_seconds(hours * to_seconds(kHour)), time}, /*is_assumed=*/true);
      }
    };
    visit_interruptions(snapshot_, cluster_, {.from = range_.from - kReachOfInterruption}, take);
    const JobFinder finder{snapshot_, cluster_};
    for (const std::string& job : jobs) {
      blame_slices_of(finder, job);
    }
  }

  void add_unheld(const cost::Supply& supply) {
    for (cost::Bill& bill : bills_) {
      bill.unheld.emplace();
    }
    const TimeRange watched = watched_time(snapshot_, cluster_);
    for (Span& span : spans_) {
      for (const auto& [hardware, size] : supply) {
        double gpu_hours = size.gpu_hours(overlap(span.range, watched));
        for (const auto& [held_type, held] : span.held_gpu_hours) {
          gpu_hours -= supply.size() == 1 || held_type == hardware ? held : 0;
        }
        if (gpu_hours > 0) {
          cost::Owner nobody;
          nobody[Dimension::kCluster] = cluster_;
          nobody[Dimension::kHardware] = hardware;
          (*bills_[span.period].unheld)[nobody].add_unheld(gpu_hours, rates_in(span, hardware));
        }
      }
    }
  }

  const state::Snapshot& snapshot_;
  const std::string& cluster_;
  const cost::Grouping& by_;
  const TimeRange range_;
  std::vector<cost::Bill> bills_;
  std::vector<Span> spans_;
  std::vector<TimeRange> ranges_;  // Those of `spans_`.
};

/// One closing's month, time, id and number of parts.
using ClosingKey = std::tuple<std::string, Time, std::string, std::int64_t>;

std::optional<cost::Closing> read_closing(const state::View& view, Name cluster,
                                          const ClosingKey& key, bool by_job) {
  const auto& [month, time, id, parts] = key;
  std::string text;
  state::kClosedStatements.scan(
      view, state::kClosedStatements.under(cluster, Name{month}, time, Name{id}, parts),
      [&](Name, Time, Name, std::int64_t, std::int64_t, const std::string& part) {
        text += part;
        return by_job || part.find('\n') == std::string::npos;
      });
  std::string_view rest = text;
  const std::string_view first_line = take_until(rest, '\n');
  return cost::parse_closing(by_job ? rest : first_line);
}

Closings closings_of(const state::View& view, Name cluster, bool by_job) {
  std::map<ClosingKey, std::int64_t> parts_found;
  state::kClosedStatements.scan_keys(
      view, state::kClosedStatements.under(cluster),
      [&](Name month, Time time, Name id, std::int64_t parts, std::int64_t part) {
        parts_found[{std::string{month}, time, std::string{id}, parts}] += part < parts ? 1 : 0;
      });
  Closings closings;
  for (const auto& [key, found] : parts_found) {
    const auto& [month, time, id, parts] = key;
    if (found != parts || closings.contains(month)) {
      continue;
    }
    if (std::optional closing = read_closing(view, cluster, key, by_job)) {
      closing->time = time;
      closings.emplace(month, *std::move(closing));
    }
  }
  return closings;
}

}  // namespace

TimeRange watched_time(const state::Snapshot& snapshot, const std::string& cluster) {
  return {std::min(start_of_history(snapshot, cluster), snapshot.now), snapshot.now};
}

std::optional<cost::Supply> load_supply(const state::Snapshot& snapshot, const std::string& cluster,
                                        const reliability::ClusterNodes& nodes) {
  std::set<std::string> used;
  state::kDailyTotalsByClass.scan(
      snapshot.store, state::kDailyTotalsByClass.under(cluster),
      [&](Time, Name hardware, Name, Name, Name, const goodput::Totals& totals) {
        if (totals.allocated > 0) {
          used.insert(hardware_name(*snapshot.site, cluster, hardware));
        }
      });
  std::set<std::string, std::less<>> kept;
  visit_kept_totals(snapshot, cluster, {}, [&](const state::KeptRow& row) {
    if (row.kept.totals.allocated > 0 && kept.insert(row.labels.hardware).second) {
      used.insert(hardware_name(*snapshot.site, cluster, row.labels.hardware));
    }
  });
  for (const auto& running : snapshot.clusters.at(cluster).running) {
    used.insert(
        hardware_name(*snapshot.site, cluster, running->account->attempt.descriptors.hardware));
  }
  return cost::supply_of(nodes, snapshot.site->spec_of(cluster), used);
}

std::vector<cost::Bill> read_bills(const state::Snapshot& snapshot, const std::string& cluster,
                                   std::span<const TimeRange> periods, const cost::Grouping& by,
                                   const std::optional<cost::Supply>& supply) {
  if (periods.empty() || !snapshot.clusters.contains(cluster)) {
    return std::vector<cost::Bill>(periods.size());
  }
  require_whole_days(snapshot, cluster, {periods.front().from, periods.back().to});
  return BillReader{snapshot, cluster, periods, by}.read(supply);
}

std::map<std::string, Closings> load_closings(const state::Snapshot& snapshot,
                                              const std::optional<std::string>& only_cluster,
                                              bool by_job) {
  const auto is_wanted = [&](const std::string& name) {
    return only_cluster.value_or(name) == name;
  };
  std::map<std::string, Closings> all{{std::string{kDefaultCluster}, {}}};
  for (const std::string& cluster : clusters_of(snapshot, {})) {
    all[cluster];
  }
  std::map<std::string, cost::Closing> of_fleet;
  for (auto& [cluster, closings] : all) {
    closings = closings_of(snapshot.store, cluster, by_job && is_wanted(cluster));
    for (const auto& [month, its] : closings) {
      if (!its.fleet.empty()) {
        of_fleet.try_emplace(month, cost::Closing{its.time,
                                                  its.range,
                                                  its.time_zone,
                                                  its.currency,
                                                  its.refunds_infrastructure,
                                                  its.fleet,
                                                  {.unheld = cost::Charges{}}});
      }
    }
  }
  // `default` is forgotten once all its events have moved to named clusters, but not its bills.
  std::erase_if(all, [&](const auto& entry) {
    return !is_wanted(entry.first) ||
           (entry.second.empty() && !snapshot.clusters.contains(entry.first));
  });
  for (auto& [cluster, closings] : all) {
    for (const auto& [month, empty] : of_fleet) {
      if (std::ranges::count(empty.fleet, cluster) == 0) {
        closings.try_emplace(month, empty);
      }
    }
  }
  return all;
}

}  // namespace fleetpulse::answers
