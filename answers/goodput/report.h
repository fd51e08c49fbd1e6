#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "answers/activity/usage.h"
#include "answers/goodput/feeds.h"
#include "answers/reliability/incidents.h"
#include "models/goodput/job_mix.h"
#include "models/power/stranded.h"
#include "models/reliability/outages.h"
#include "state/fold/snapshot.h"

namespace fleetpulse::answers {

enum class GroupBy : std::uint8_t {
  kCluster,
  kHardware,
  kClass,
  kTeam,
  kUser,
  kRun,
  kJob,
  kHour,
  kDay,
  kState,
  kSize,
};

struct ReportQuery {
  std::optional<std::string> cluster;
  std::optional<std::string> job;
  std::optional<Time> from;  ///< By default, everything stored.
  std::optional<Time> to;
  std::optional<GroupBy> by;
  std::optional<std::size_t> limit;  ///< The most groups to give; by default, all.
  std::size_t offset = 0;            ///< How many groups to skip first.
  bool with_job_mix = false;         ///< Grouping by state or size implies it.
  bool may_defer_groups = false;     ///< See `Report::later_groups`.
};

struct ClusterPower {
  std::string cluster;
  power::Stranding power;
};

struct Figures {
  TimeRange range;
  goodput::Totals totals;
  /// Faults and power belong to clusters and times. They are absent and empty for a job, a run or
  /// a label, and where some have expired.
  std::optional<reliability::FaultSummary> faults;
  std::vector<ClusterPower> power;
  activity::Usage usage;
  SpareUsage spare;  ///< Empty where `faults` is absent.
};

struct Group {
  std::optional<std::string> key;      ///< Absent for the attempts that lack the label.
  std::optional<std::string> cluster;  ///< By job or run, which are named within their cluster.
  Figures figures;
  std::optional<std::vector<double>> waits_s;  ///< By state or size.
};

/// Gives the next group at each call, and at last nothing.
using GroupSource = std::function<std::optional<Group>()>;

struct Report {
  /// Absent, and `figures.range` meaningless, when nothing is stored and no range was asked for.
  std::optional<Time> as_of;
  Figures figures;
  std::optional<GroupBy> by;
  /// Hours and days of the site's zone in time order, leaving out those in which nothing happened.
  /// Other groups come largest first, by allocated time.
  std::vector<Group> groups;
  /// In place of `groups`, for a long list of jobs or runs if the query allows it. They are read
  /// from the snapshot as they are called for, once.
  GroupSource later_groups;
  bool has_more_groups = false;
  std::optional<goodput::JobMix> job_mix;
  /// All by cause, and the five costliest. Absent if some have expired.
  std::optional<Incidents> incidents;
  /// Clusters in the report with attempts but no fault event: `infrastructure` understates there.
  std::vector<std::string> clusters_without_fault_feed;
  std::vector<FeedOutage> feed_outages;  ///< By cluster, then time.

  // `report` leaves these two to the question.
  std::vector<std::string> notes;   ///< Sentences for people, such as why the report is empty.
  std::optional<std::string> next;  ///< The target of the next page of groups.
};

/// The query's `from` and `to`. One that it leaves out is the edge of the whole hours stored.
TimeRange range_of(const state::Snapshot& snapshot, const ReportQuery& query);

/// Goodput, interruptions, faults and power. A cluster or job that is not known gives an empty
/// report.
Report report(const state::Snapshot& snapshot, const ReportQuery& query);

}  // namespace fleetpulse::answers

template <>
inline constexpr auto fleetpulse::kNames<fleetpulse::answers::GroupBy> = names(
    "cluster", "hardware", "class", "team", "user", "run", "job", "hour", "day", "state", "size");
