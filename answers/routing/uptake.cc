#include "answers/routing/uptake.h"

#include <algorithm>
#include <ranges>
#include <set>
#include <string_view>

#include "answers/metrics/families.h"
#include "answers/share/cluster_history.h"

namespace fleetpulse::answers {
namespace {

using routing::Uptake;

constexpr metrics::Metric kAdvisedJobs{"advised_jobs",
                                       "Jobs that were advised on hardware, by where they ran."};
constexpr metrics::Metric kAdviceSaving{
    "advice_saving", "What followed advice is estimated to have saved, in the site's currency."};
constexpr metrics::Metric kMissedSaving{
    "advice_missed_saving", "What the jobs that ran elsewhere would have saved, likewise."};

double gpu_hours_until(const goodput::Attempt& attempt, Time now) {
  double gpu_hours = 0;
  Time until = std::min(attempt.end_time(), std::max(now, attempt.start));
  for (const goodput::Size& size : attempt.sizes | std::views::reverse) {
    gpu_hours += size.gpus * to_hours(std::max(until - size.from, Duration{0}));
    until = std::min(until, size.from);
  }
  return gpu_hours;
}

/// The attempts since the first advice that any of it may have been for.
std::vector<routing::Started> attempts_after(const routing::AdviceList& advice,
                                             const state::Snapshot& snapshot) {
  std::set<std::string_view> jobs;
  std::set<std::string_view> users;
  for (const auto& given : advice) {
    given->job.empty() ? users.insert(given->user) : jobs.insert(given->job);
  }
  const Time from = advice.front()->time - routing::kSubmissionSlack;
  std::vector<routing::Started> attempts;
  for (const auto& entry : snapshot.clusters) {
    const std::string& cluster = entry.first;
    visit_attempts(
        snapshot, cluster, {from, kDistantFuture},
        [&](std::string_view job, const goodput::Attempt& attempt) {
          const Descriptors& its = attempt.descriptors;
          if (attempt.start >= from && (jobs.contains(job) || users.contains(its.user))) {
            attempts.push_back({cluster, std::string{job}, its.user, its.workload,
                                snapshot.site->hardware.canonical(its.hardware),
                                attempt.waiting_since.value_or(attempt.start), attempt.start,
                                attempt.opens_timeline, gpu_hours_until(attempt, snapshot.now)});
          }
        });
  }
  return attempts;
}

void describe_uptake(json::Object& out, const Uptake& uptake) {
  const auto judged = static_cast<double>(uptake.followed + uptake.not_followed);
  out.field("followed", uptake.followed, "Jobs that started on the advised hardware");
  out.field("not_followed", uptake.not_followed);
  out.field("unknown_hardware", uptake.unknown_hardware, "Started, on a type that no event names");
  out.field("not_started", uptake.not_started, "Waiting, withdrawn, or never reported");
  out.field("followed_ratio", judged > 0
                                  ? std::optional{static_cast<double>(uptake.followed) / judged}
                                  : std::nullopt);
  out.field("estimated_saving", uptake.saving,
            "Of applied advice that was followed, against the mean of each job's options");
  out.field("estimated_missed_saving", uptake.missed_saving,
            "What jobs that ran elsewhere would have saved on the advised hardware");
}

}  // namespace

UptakeReport report_uptake(const routing::AdviceList& advice, const state::Snapshot& snapshot) {
  UptakeReport report{.currency = snapshot.site->currency};
  if (!advice.empty()) {
    report.since = advice.front()->time;
    report.uptakes = routing::measure_uptake(advice, attempts_after(advice, snapshot));
  }
  return report;
}

void describe_uptake_report(json::Object& out, const UptakeReport& report) {
  using Group = std::pair<std::pair<std::string, routing::Mode>, Uptake>;
  const std::vector<Group> groups(report.uptakes.begin(), report.uptakes.end());
  out.name("AdviceUptake");
  out.field("since", report.since, "The oldest advice that is remembered");
  out.field("currency", json::or_null(report.currency));
  out.field("groups", groups, [](json::Object& row, const Group& group) {
    row.field("cluster", json::or_null(group.first.first), "The advised one");
    row.field("mode", group.first.second);
    describe_uptake(row, group.second);
  });
}

// There is no cluster label, since a look-up may name any cluster while no pool is known.
void add_uptake_metrics(const UptakeReport& report, metrics::Families& families) {
  std::map<routing::Mode, Uptake> by_mode;
  for (const auto& [key, uptake] : report.uptakes) {
    by_mode[key.second] += uptake;
  }
  for (const auto& [mode, uptake] : by_mode) {
    const metrics::Labels labels = metrics::Labels{}.with("mode", name_of(mode));
    families.add(kAdvisedJobs, labels.with("outcome", "followed"), uptake.followed);
    families.add(kAdvisedJobs, labels.with("outcome", "not_followed"), uptake.not_followed);
    families.add(kAdvisedJobs, labels.with("outcome", "unknown_hardware"), uptake.unknown_hardware);
    families.add(kAdvisedJobs, labels.with("outcome", "not_started"), uptake.not_started);
    families.add(kAdviceSaving, labels, uptake.saving);
    families.add(kMissedSaving, labels, uptake.missed_saving);
  }
}

}  // namespace fleetpulse::answers
