#include "answers/goodput/report.h"

#include <algorithm>
#include <future>
#include <iterator>
#include <map>
#include <utility>

#include "answers/expiry.h"
#include "answers/goodput/job_mix.h"
#include "answers/goodput/ledgers.h"
#include "answers/goodput/ranking.h"
#include "answers/power/stranding.h"
#include "answers/reliability/faults.h"
#include "base/time_zone.h"
#include "models/reliability/goodput_forecast.h"

namespace fleetpulse::answers {
namespace {

using goodput::Labels;
using goodput::Ledger;
using goodput::Totals;

constexpr std::size_t kIncidentsListed = 5;
constexpr std::size_t kShortPage = 2000;

/// The attempt's size band, such as "5-8". Empty if it names no GPUs.
std::string size_name_of(const goodput::Attempt& attempt) {
  return attempt.has_gpus() ? reliability::size_band_name(state::size_band_of(attempt)) : "";
}

state::Detail detail_for(std::optional<GroupBy> by) {
  return by == GroupBy::kTeam ? state::Detail::kTeam : state::Detail::kClass;
}

/// Adds up a report, cluster by cluster. The parts that need no totals are read meanwhile on other
/// threads.
class ReportBuilder {
 public:
  ReportBuilder(const state::Snapshot& snapshot, const ReportQuery& query)
      : snapshot_(snapshot),
        query_(query),
        range_(range_of(snapshot, query)),
        clusters_(clusters_of(snapshot, {query.cluster})),
        expired_before_(query.job ? kDistantPast : expired_before(snapshot, query.cluster)),
        is_ranked_((query.by == GroupBy::kJob || query.by == GroupBy::kRun) && !query.job) {
    report_.figures = blank_figures(range_, /*has_faults=*/true);
    report_.by = query.by;
  }

  Report build() && {
    std::future incidents = std::async(std::launch::async, [this] {
      return list_incidents(snapshot_, {query_.cluster, range_, kIncidentsListed},
                            {.job = query_.job});
    });
    std::future fault_logs = std::async(std::launch::async, [this] { return read_faults(); });
    std::future<goodput::JobMix> job_mix_read;
    if ((query_.with_job_mix && range_.from >= expired_before_) || is_by_state_or_size()) {
      job_mix_read = std::async(std::launch::async, [this] {
        return job_mix(snapshot_, {query_.cluster, range_}, query_.job);
      });
    }
    std::future<RankedGroups> page;
    if (is_ranked_) {
      // A long page is read on this thread, which notices if its client hangs up.
      const bool is_short = query_.offset + query_.limit.value_or(kShortPage) < kShortPage;
      page = std::async(is_short ? std::launch::async : std::launch::deferred,
                        [this] { return rank_groups(snapshot_, query_, range_); });
    }
    for (const std::string& cluster : clusters_) {
      add_cluster(cluster);
    }
    add_faults(fault_logs.get());
    report_.incidents = incidents.get();
    if (job_mix_read.valid()) {
      report_.job_mix = job_mix_read.get();
    }
    if (is_ranked_) {
      list_ranked(page.get());
    } else {
      list_groups();
    }
    if (!snapshot_.clusters.empty() || query_.from || query_.to) {
      report_.as_of = snapshot_.now;
    }
    leave_out_expired();
    return std::move(report_);
  }

 private:
  /// A period's start or a name, and for a job or run its cluster.
  using GroupId = std::tuple<Time, std::string, std::string>;

  bool is_by_state_or_size() const {
    return query_.by == GroupBy::kState || query_.by == GroupBy::kSize;
  }

  /// What is left of these would pass for all that there was.
  void leave_out_expired() {
    const auto leave_totals = [&](Figures& figures) {
      if (figures.range.from < expired_before_) {
        figures = {figures.range, figures.totals};
      }
    };
    leave_totals(report_.figures);
    std::ranges::for_each(report_.groups, leave_totals, &Group::figures);
    if (range_.from < expired_before_) {
      report_.incidents.reset();
    }
  }

  void add_cluster(const std::string& cluster) {
    const goodput::GpuTime allocated_before = report_.figures.totals.allocated;
    if (query_.job || is_by_state_or_size()) {
      add_job_by_job(cluster);
    } else {
      add_by_labels(cluster);
    }
    add_usage(cluster);
    if (!query_.job) {
      add_spare_usage(cluster);
      add_power(cluster);
    }
    std::ranges::move(feed_outages(snapshot_, cluster, range_),
                      std::back_inserter(report_.feed_outages));
    if (report_.figures.totals.allocated > allocated_before &&
        !snapshot_.clusters.at(cluster).info.last_event[Feed::kFaults]) {
      report_.clusters_without_fault_feed.push_back(cluster);
    }
  }

  void list_ranked(RankedGroups page) {
    report_.groups = std::move(page.groups);
    report_.later_groups = std::move(page.later_groups);
    report_.has_more_groups = page.has_more;
  }

  void list_groups() {
    for (auto& [id, figures] : groups_) {
      const auto& [start, name, cluster] = id;
      Group& group = report_.groups.emplace_back(Group{.figures = std::move(figures)});
      if (period() != Ledger::kAllTime) {
        group.key = format_local_time(start, zone());
      } else if (!name.empty()) {
        group.key = name;
      }
      if (!cluster.empty()) {
        group.cluster = cluster;
      }
      if (is_by_state_or_size()) {
        group.waits_s = waits_in_mix(name);
      }
    }
    if (query_.by == GroupBy::kSize) {
      std::ranges::sort(report_.groups, {},
                        [](const Group& group) { return std::stod(group.key.value_or("0")); });
    } else if (period() == Ledger::kAllTime) {
      std::ranges::stable_sort(report_.groups, std::greater{},
                               [](const Group& group) { return group.figures.totals.allocated; });
    }
    std::vector<Group>& groups = report_.groups;
    groups.erase(groups.begin(), groups.begin() + static_cast<std::ptrdiff_t>(
                                                      std::min(query_.offset, groups.size())));
    report_.has_more_groups = groups.size() > query_.limit.value_or(groups.size());
    if (report_.has_more_groups) {
      groups.resize(*query_.limit);
    }
  }

  std::vector<double> waits_in_mix(const std::string& state_or_size) const {
    const goodput::JobMix& mix = *report_.job_mix;
    for (const auto& [band, row] : mix.by_size) {
      if (reliability::size_band_name(band) == state_or_size) {
        return row.waits_s;
      }
    }
    const auto found = mix.by_state.find(state_or_size);
    return found == mix.by_state.end() ? std::vector<double>{} : found->second.waits_s;
  }

  Duration period() const {
    if (query_.by == GroupBy::kHour) {
      return kHour;
    }
    return query_.by == GroupBy::kDay ? kDay : Ledger::kAllTime;
  }

  const std::string& zone() const { return snapshot_.site->time_zone; }

  /// The period by which totals are read. Once cut at `cuts_in`, each lies within one of the
  /// report's.
  Duration stored_period() const { return period() == kDay && zone() != "UTC" ? kHour : period(); }

  /// Where one of the report's periods begins in the middle of a stored hour.
  std::vector<Time> cuts_in(const std::string& cluster) const {
    if (period() == Ledger::kAllTime) {
      return {};
    }
    const TimeRange stored = stored_hours(snapshot_, cluster);
    return period_starts_off_the_hour(
        {std::max(range_.from, stored.from), std::min(range_.to, stored.to)}, period(), zone());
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
    const TimeRange whole = local_period(time, period(), zone());
    const auto [group, is_new] = groups_.try_emplace({whole.from, {}, {}});
    if (is_new) {
      group->second =
          blank_figures({std::max(whole.from, range_.from), std::min(whole.to, range_.to)}, true);
    }
    return group->second;
  }

  /// Where some totals come from. The job and its account are known only when adding job by job.
  struct Source {
    const std::string& cluster;
    const Labels& labels;
    std::string_view job;
    const goodput::Account* account = nullptr;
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
        return named_group(source.account->attempt.descriptors.run, source.cluster);
      case GroupBy::kJob:
        return named_group(std::string{source.job}, source.cluster);
      case GroupBy::kState:
        return named_group(state_of(*source.account));
      case GroupBy::kSize:
        return named_group(size_name_of(source.account->attempt));
      case GroupBy::kHour:
      case GroupBy::kDay:
        break;
    }
    return period_group(time);
  }

  void add_totals(Time time, const Source& source, const Totals& totals) {
    report_.figures.totals += totals;
    if (query_.by && !is_ranked_ && totals != Totals{}) {
      group_of(time, source).totals += totals;
    }
  }

  void add_by_labels(const std::string& cluster) {
    const state::TotalsQuery wanted{
        .range = range_, .needs_hours = stored_period() == kHour, .detail = detail_for(query_.by)};
    const auto add = [&](Time time, const Labels& labels, const Totals& totals) {
      add_totals(time, {cluster, labels}, totals);
    };
    if (query_.by == GroupBy::kUser) {
      visit_totals_by_user(snapshot_, cluster, range_, add);
    } else {
      visit_totals(snapshot_, cluster, wanted, stored_period(), add, cuts_in(cluster));
    }
    visit_kept_totals(snapshot_, cluster, range_, [&](const state::KeptRow& row) {
      add(row.day.from, row.labels, row.kept.totals);
    });
  }

  void add_job_by_job(const std::string& cluster) {
    const auto add = [&](std::string_view job, const goodput::Account& account, Time time,
                         const Totals& totals) {
      add_totals(time, {cluster, account.labels(), job, &account}, totals);
    };
    JobFinder{snapshot_, cluster}.visit_attempts(parts_of(range_, cuts_in(cluster)),
                                                 stored_period(), add, query_.job);
  }

  /// Call it once the cluster's totals are added, since it corrects their estimate.
  void add_usage(const std::string& cluster) {
    const auto add = [&](const UsageEntry& entry) {
      const auto add_to = [&](Figures& figures) {
        figures.usage += entry.usage;
        entry.usage.correct_estimate(figures.totals);
      };
      add_to(report_.figures);
      if (query_.by && !is_ranked_) {
        add_to(group_of(entry.start, {cluster, entry.account.labels(), entry.job, &entry.account}));
      }
    };
    visit_usage(snapshot_, cluster, parts_of(range_, cuts_in(cluster)), add, query_.job);
  }

  void add_spare_usage(const std::string& cluster) {
    const auto add = [&](Time start, activity::Spare kind, std::string_view,
                         const activity::Usage& usage) {
      report_.figures.spare[kind] += usage;
      if (query_.by == GroupBy::kCluster || period() != Ledger::kAllTime) {
        group_of(start, {cluster, {}}).spare[kind] += usage;
      }
    };
    visit_spare_usage(snapshot_, cluster, parts_of(range_, cuts_in(cluster)), add);
  }

  /// One for each cluster, or none in the report of a job.
  std::vector<FaultLog> read_faults() const {
    std::vector<FaultLog> logs;
    for (const std::string& cluster : query_.job ? std::vector<std::string>{} : clusters_) {
      logs.emplace_back(snapshot_, cluster, range_);
    }
    return logs;
  }

  void add_faults(const std::vector<FaultLog>& logs) {
    for (std::size_t index = 0; index < logs.size(); ++index) {
      const reliability::FaultSummary summary = logs[index].over(range_);
      *report_.figures.faults += summary;
      if (query_.by == GroupBy::kCluster) {
        *named_group(clusters_[index]).faults += summary;
      }
    }
    if (period() != Ledger::kAllTime) {
      add_faults_to_periods(logs);
    }
  }

  void add_faults_to_periods(const std::vector<FaultLog>& logs) {
    for (const FaultLog& log : logs) {
      for (const Time time : log.times()) {
        period_group(time);
      }
    }
    // A second pass, since a cluster's node may be down in a period that only another cluster made
    // a group for.
    for (auto& [id, figures] : groups_) {
      for (const FaultLog& log : logs) {
        *figures.faults += log.over(figures.range);
      }
    }
  }

  void add_power(const std::string& cluster) {
    power::Stranding whole = power_over(snapshot_, cluster, range_);
    if (whole.boards.empty()) {
      return;
    }
    add_energy(snapshot_, cluster, range_, whole);
    report_.figures.power.push_back({cluster, whole});
    if (query_.by == GroupBy::kCluster) {
      named_group(cluster).power.push_back({cluster, whole});
    } else if (period() != Ledger::kAllTime) {
      for (auto& [start, part] : power_by_period(
               snapshot_, cluster, parts_of(range_, cuts_in(cluster)), period(), whole.hierarchy)) {
        Figures& group = period_group(start);
        add_energy(snapshot_, cluster, group.range, part);
        group.power.push_back({cluster, std::move(part)});
      }
    }
  }

  const state::Snapshot& snapshot_;
  const ReportQuery& query_;
  const TimeRange range_;
  const std::vector<std::string> clusters_;
  const Time expired_before_;
  const bool is_ranked_;
  Report report_;
  std::map<GroupId, Figures> groups_;
};

}  // namespace

TimeRange range_of(const state::Snapshot& snapshot, const ReportQuery& query) {
  Time first = snapshot.now;
  Time last = snapshot.now;
  for (const auto& [name, cluster] : snapshot.clusters) {
    if (query.cluster.value_or(name) == name) {
      first = std::min(first, cluster.info.first_time);
      last = std::max(last, cluster.info.last_time());
    }
  }
  TimeRange range{query.from.value_or(floor_to(first, kHour)),
                  query.to.value_or(floor_to(last, kHour) + kHour)};
  if (range.empty()) {
    range.from = range.to = query.from ? range.from : range.to;
  }
  return range;
}

Report report(const state::Snapshot& snapshot, const ReportQuery& query) {
  return ReportBuilder{snapshot, query}.build();
}

}  // namespace fleetpulse::answers
