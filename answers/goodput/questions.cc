#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <span>

#include "answers/expiry.h"
#include "answers/goodput/descriptions.h"
#include "answers/goodput/misdated.h"
#include "answers/input/disputes.h"
#include "answers/jobs/jobs.h"
#include "answers/parameters.h"
#include "answers/power/stranding.h"
#include "answers/tables.h"
#include "base/time_zone.h"
#include "models/power/topology.h"

namespace fleetpulse::answers {
enum class ReportDetail : std::uint8_t { kPower, kJobs };
}  // namespace fleetpulse::answers

template <>
inline constexpr auto fleetpulse::kNames<fleetpulse::answers::ReportDetail> =
    names("power", "jobs");

namespace fleetpulse::answers {
namespace {

constexpr std::int64_t kJobsInAPage = 1000;
constexpr std::int64_t kMaxGroups = 1'000'000'000;
constexpr std::ptrdiff_t kJobsInANote = 10;

constexpr http::Text kOnlyJob{"job", "ID", "Only this job"};
constexpr http::Choice<GroupBy> kGroupBy{"by", "KEY", "Add groups, by this key"};
constexpr http::Text kGroupLimit{
    "limit", "N|all",
    "The most groups to give, or `all`. Over HTTP, jobs and runs come 1000 at a time by default"};
constexpr http::Integer kGroupOffset{"offset", "Leave out so many groups first", {0, kMaxGroups}};
constexpr http::Choice<ReportDetail> kReportDetail{
    "detail", "WHAT",
    "Add to the JSON each board's P99, history and transients, or GPU-hours and waits by "
    "end state and job size"};

/// There is no bound on how many jobs and runs there are, so only those groups are paged by
/// default.
std::optional<std::size_t> group_limit(const http::Parameters& given, std::optional<GroupBy> by) {
  if (kGroupLimit(given) == "all") {
    return std::nullopt;
  }
  const bool is_paged = by == GroupBy::kJob || by == GroupBy::kRun;
  const std::optional<std::int64_t> limit = given.integer(kGroupLimit.name, 1, kMaxGroups);
  return limit || !is_paged ? limit : kJobsInAPage;
}

/// Why a report is empty, where the user may have mistyped a name.
std::vector<std::string> why_empty(const Report& report, const state::Snapshot& snapshot,
                                   const ReportQuery& query) {
  if (snapshot.clusters.empty()) {
    return {"there are no events yet"};
  }
  if (query.cluster && !snapshot.clusters.contains(*query.cluster)) {
    return {no_such_cluster(snapshot, *query.cluster)};
  }
  const auto holds_job = [&](const auto& cluster) {
    return query.cluster.value_or(cluster.first) == cluster.first &&
           find_job(snapshot, cluster.first, *query.job, 1);
  };
  if (query.job && report.figures.totals == goodput::Totals{} &&
      std::ranges::none_of(snapshot.clusters, holds_job)) {
    return {describe_unknown_job(snapshot, *query.job, query.cluster)};
  }
  return {};
}

void note_misdated_jobs(const std::set<std::string>& jobs, std::vector<std::string>& notes) {
  if (jobs.empty()) {
    return;
  }
  const std::ptrdiff_t named = std::min(std::ssize(jobs), kJobsInANote);
  notes.push_back(fmt::format(
      "check the producers' clocks: time is left out between events that are too far apart for one "
      "attempt or wait, in {}{}",
      fmt::join(jobs.begin(), std::next(jobs.begin(), named), ", "),
      named < std::ssize(jobs) ? fmt::format(" and {} more", std::ssize(jobs) - named) : ""));
}

/// A note for each cluster whose feed stopped, with its latest outage.
void note_outages(std::span<const FeedOutage> outages, std::vector<std::string>& notes) {
  for (auto first = outages.begin(); first != outages.end();) {
    const auto next = std::ranges::upper_bound(outages, first->cluster, {}, &FeedOutage::cluster);
    const TimeRange latest = std::prev(next)->range;
    notes.push_back(fmt::format(
        "the feed of cluster '{}' stopped {}at {} and {}; what its jobs did meanwhile is unknown, "
        "and no hang or stall is counted there",
        first->cluster, next - first > 1 ? fmt::format("{} times, last ", next - first) : "",
        format_time(latest.from),
        latest.to == kDistantFuture ? "is still silent"
                                    : "came back at " + format_time(latest.to)));
    first = next;
  }
}

/// Kept totals are by labels and days, so other groups begin where those end.
Bounds report_bounds(const Asking& asking, std::optional<GroupBy> by) {
  const state::Snapshot& snapshot = asking.snapshot;
  const std::optional cluster = kOnlyCluster(asking.parameters);
  if (kOnlyJob(asking.parameters) || expired_before(snapshot, cluster) == kDistantPast) {
    return bounds(asking);
  }
  const bool needs_detail = by == GroupBy::kJob || by == GroupBy::kRun || by == GroupBy::kHour ||
                            by == GroupBy::kState || by == GroupBy::kSize;
  const TimeRange asked = needs_detail ? range(asking) : range_of_totals(asking);
  if (by == GroupBy::kDay) {  // The days may have been kept in another time zone.
    require_whole_days(snapshot, cluster,
                       {asked.from, local_period(asked.from, kDay, snapshot.site->time_zone).to});
  }
  return {asked.from, asked.to};
}

Report answer_report(const Asking& asking) {
  const http::Parameters& given = asking.parameters;
  const std::optional by = kGroupBy(given);
  const auto [from, to] = report_bounds(asking, by);
  const std::size_t offset = kGroupOffset(given).value_or(0);
  const std::optional detail = kReportDetail(given);
  const ReportQuery query{.cluster = kOnlyCluster(given),
                          .job = kOnlyJob(given),
                          .from = from,
                          .to = to,
                          .by = by,
                          .limit = group_limit(given, by),
                          .offset = offset,
                          .with_job_mix = detail == ReportDetail::kJobs,
                          .may_defer_groups = true};
  Report report = answers::report(asking.snapshot, query);
  if (detail == ReportDetail::kPower) {
    for (auto& [cluster, power] : report.figures.power) {
      power = power_in_detail(asking.snapshot, cluster, report.figures.range);
    }
  }
  std::vector<std::string>& notes = report.notes;
  notes = why_empty(report, asking.snapshot, query);
  if (!report.incidents) {
    notes.push_back(note_on_expiry(asking.snapshot, expired_before(asking.snapshot, query.cluster),
                                   "for incidents, faults, power and activity, begin there"));
  }
  note_outages(report.feed_outages, notes);
  note_misdated_jobs(
      misdated_jobs(asking.snapshot, {query.cluster, report.figures.range}, query.job), notes);
  for (const ClusterPower& each : report.figures.power) {
    std::ranges::move(power::plausibility_warnings(each.power), std::back_inserter(notes));
  }
  if (std::optional disputes = note_on_disputes(asking.snapshot)) {
    notes.push_back(*std::move(disputes));
  }
  if (report.has_more_groups) {
    const std::size_t shown = offset + *query.limit;
    notes.push_back(fmt::format("these are groups {} to {}, and more follow", offset + 1, shown));
    report.next = next_page("/v1/report", given, {{"offset", std::to_string(shown)}});
  }
  return report;
}

}  // namespace

std::vector<Question> about_goodput() {
  return {{.name = "get_report",
           .path = "/v1/report",
           .command = "report",
           .summary = "Show goodput, MTBI and stranded power",
           .parameters = {kOnlyCluster, kOnlyJob, kFrom, kTo, kGroupBy, kGroupLimit, kGroupOffset,
                          kReportDetail},
           .answer = {answer_report, describe_report},
           .tables = report_tables,
           .defaults_of_command = {{"limit", "all"}},
           .defaults_for_people = {{"detail", "jobs"}}}};
}

}  // namespace fleetpulse::answers
