#include "daemon/query/report.h"

#include <algorithm>
#include <iterator>
#include <map>
#include <utility>

#include "daemon/query/faults.h"
#include "daemon/query/ledgers.h"
#include "daemon/query/power.h"

namespace fleetpulse::query {
namespace {

using goodput::Labels;
using goodput::Ledger;
using goodput::Totals;

constexpr std::size_t kIncidentsListed = 5;

bool covers(const ReportQuery& query, const std::string& cluster) {
  return !query.cluster || *query.cluster == cluster;
}

/// Adds up a report, cluster by cluster.
class ReportBuilder {
 public:
  ReportBuilder(const pipeline::Snapshot& snapshot, const ReportQuery& query)
      : snapshot_(snapshot), query_(query), range_(range_of(snapshot, query)) {
    report_.figures = blank_figures(range_, /*has_faults=*/true);
  }

  void add(const std::string& cluster, const state::ClusterInfo& info) {
    const goodput::GpuTime allocated_before = report_.figures.totals.allocated;
    if (query_.job || query_.by == GroupBy::kJob || query_.by == GroupBy::kRun) {
      add_job_by_job(cluster);
    } else {
      add_by_labels(cluster);
    }
    if (!query_.job) {
      add_faults(cluster);
      add_power(cluster);
    }
    if (report_.figures.totals.allocated > allocated_before && !info.last_event[Feed::kFaults]) {
      report_.clusters_without_fault_feed.push_back(cluster);
    }
  }

  Report finish() && {
    report_.incidents =
        list_incidents(snapshot_, {query_.cluster, range_, kIncidentsListed}, {.job = query_.job});
    if (!snapshot_.clusters.empty() || query_.from || query_.to) {
      report_.as_of = snapshot_.now;
    }
    if (period() != Ledger::kAllTime) {
      add_faults_to_periods();
    }
    for (auto& [id, figures] : groups_) {
      const auto& [start, name, cluster] = id;
      Group& group = report_.groups.emplace_back(Group{.figures = std::move(figures)});
      if (period() != Ledger::kAllTime) {
        group.key = format_time(start);
      } else if (!name.empty()) {
        group.key = name;
      }
      if (!cluster.empty()) {
        group.cluster = cluster;
      }
    }
    if (period() == Ledger::kAllTime) {
      std::ranges::stable_sort(report_.groups, std::greater{},
                               [](const Group& group) { return group.figures.totals.allocated; });
    }
    return std::move(report_);
  }

 private:
  /// A period's start or a name, and for a job or run its cluster.
  using GroupId = std::tuple<Time, std::string, std::string>;

  Duration period() const {
    if (query_.by == GroupBy::kHour) {
      return kHour;
    }
    return query_.by == GroupBy::kDay ? kDay : Ledger::kAllTime;
  }

  Figures blank_figures(TimeRange range, bool has_faults) const {
    Figures figures{.range = range};
    if (has_faults && !query_.job) {
      figures.faults.emplace();
    }
    return figures;
  }

  Figures& named_group(const std::string& name, const std::string& cluster = {}) {
    const auto [group, is_new] = groups_.try_emplace({{}, name, cluster});
    if (is_new) {
      group->second = blank_figures(range_, query_.by == GroupBy::kCluster);
    }
    return group->second;
  }

  Figures& period_group(Time time) {
    const Time start = floor_to(time, period());
    const auto [group, is_new] = groups_.try_emplace({start, {}, {}});
    if (is_new) {
      group->second = blank_figures(
          {std::max(start, range_.from), std::min(start + period(), range_.to)}, true);
    }
    return group->second;
  }

  /// Where some totals come from. Job and run are known only when adding job by job.
  struct Source {
    const std::string& cluster;
    const Labels& labels;
    std::string_view job;
    std::string_view run;
  };

  Figures& group_of(Time time, const Source& source) {
    switch (*query_.by) {
      case GroupBy::kCluster:
        return named_group(source.cluster);
      case GroupBy::kHardware:
        return named_group(snapshot_.site->hardware.canonical(source.labels.hardware));
      case GroupBy::kClass:
        return named_group(source.labels.job_class);
      case GroupBy::kTeam:
        return named_group(source.labels.team);
      case GroupBy::kUser:
        return named_group(source.labels.user);
      case GroupBy::kRun:
        return named_group(std::string{source.run}, source.cluster);
      case GroupBy::kJob:
        return named_group(std::string{source.job}, source.cluster);
      case GroupBy::kHour:
      case GroupBy::kDay:
        break;
    }
    return period_group(time);
  }

  void add_totals(Time time, const Source& source, const Totals& totals) {
    report_.figures.totals += totals;
    if (query_.by && totals != Totals{}) {
      group_of(time, source).totals += totals;
    }
  }

  void add_by_labels(const std::string& cluster) {
    const state::TotalsQuery wanted{
        .range = range_,
        .needs_hours = query_.by == GroupBy::kHour,
        .needs_people = query_.by == GroupBy::kTeam || query_.by == GroupBy::kUser};
    visit_totals(snapshot_, cluster, wanted, period(),
                 [&](Time time, const Labels& labels, const Totals& totals) {
                   add_totals(time, {cluster, labels}, totals);
                 });
  }

  void add_job_by_job(const std::string& cluster) {
    const JobFinder finder{snapshot_, cluster};
    for (const std::string& name :
         query_.job ? std::vector{*query_.job} : finder.active_during(range_)) {
      const StoredJob job = finder.load(name);
      const std::vector<Ledger> ledgers = finder.ledgers(job, period(), range_);
      for (std::size_t index = 0; index < ledgers.size(); ++index) {
        const goodput::Account& account = *job.accounts[index];
        for (const auto& [time, totals] : ledgers[index].periods()) {
          add_totals(time, {cluster, account.labels(), name, account.attempt.descriptors.run},
                     totals);
        }
      }
    }
  }

  void add_faults(const std::string& cluster) {
    const FaultLog& log = fault_logs_.emplace_back(snapshot_, cluster, range_);
    const reliability::FaultSummary summary = log.over(range_);
    *report_.figures.faults += summary;
    if (query_.by == GroupBy::kCluster) {
      *named_group(cluster).faults += summary;
    } else if (period() != Ledger::kAllTime) {
      for (const Time time : log.times()) {
        period_group(time);
      }
    }
  }

  /// Once every period has its group, since a node may be down in one where its cluster is quiet.
  void add_faults_to_periods() {
    for (auto& [id, figures] : groups_) {
      for (const FaultLog& log : fault_logs_) {
        *figures.faults += log.over(figures.range);
      }
    }
  }

  void add_power(const std::string& cluster) {
    const power::Stranding whole = power_over(snapshot_, cluster, range_);
    if (whole.boards.empty()) {
      return;
    }
    report_.figures.power.push_back({cluster, whole});
    if (query_.by == GroupBy::kCluster) {
      named_group(cluster).power.push_back({cluster, whole});
    } else if (period() != Ledger::kAllTime) {
      for (auto& [start, part] : power_by_period(snapshot_, cluster, range_, period())) {
        period_group(start).power.push_back({cluster, std::move(part)});
      }
    }
  }

  const pipeline::Snapshot& snapshot_;
  const ReportQuery& query_;
  const TimeRange range_;
  Report report_;
  std::map<GroupId, Figures> groups_;
  std::vector<FaultLog> fault_logs_;
};

}  // namespace

TimeRange range_of(const pipeline::Snapshot& snapshot, const ReportQuery& query) {
  Time first = snapshot.now;
  Time last = snapshot.now;
  for (const auto& [name, cluster] : snapshot.clusters) {
    if (covers(query, name)) {
      first = std::min(first, cluster.info.first_time);
      last = std::max(last, cluster.info.last_time());
    }
  }
  TimeRange range{floor_to(query.from.value_or(first), kHour),
                  query.to ? ceil_to(*query.to, kHour) : floor_to(last, kHour) + kHour};
  if (range.empty()) {
    range.from = range.to = query.from ? range.from : range.to;
  }
  return range;
}

Report report(const pipeline::Snapshot& snapshot, const ReportQuery& query) {
  ReportBuilder builder{snapshot, query};
  for (const auto& [name, cluster] : snapshot.clusters) {
    if (covers(query, name)) {
      builder.add(name, cluster.info);
    }
  }
  return std::move(builder).finish();
}

}  // namespace fleetpulse::query
