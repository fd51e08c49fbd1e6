#include "answers/share/share.h"

#include <algorithm>
#include <utility>

#include "answers/activity/gpus_now.h"
#include "answers/goodput/ledgers.h"
#include "models/goodput/running_attempt.h"
#include "models/share/period.h"
#include "state/tables/waits.h"

namespace fleetpulse::answers {
namespace {

using state::Snapshot;

Time last_instant(TimeRange range, Time now) {
  return std::min(range.to - Duration{1}, now);
}

/// Reads back to the start of every budget's period, so that what is spent of each is known.
share::Usage usage_with_waits(const Snapshot& snapshot, const std::string& cluster, TimeRange range,
                              const std::vector<share::WaitingJob>& waiting) {
  const Time last = last_instant(range, snapshot.now);
  const Time from = std::min(range.from, share::earliest_period_start(*snapshot.site, last));
  share::Usage usage = usage_of(snapshot, cluster, {from, range.to}, {range.from});
  usage.add_waits(waiting, *snapshot.site, cluster);
  return usage;
}

}  // namespace

ShareReader::ShareReader(const Snapshot& snapshot, std::string cluster, TimeRange range)
    : snapshot_(snapshot),
      cluster_(std::move(cluster)),
      waiting_(waiting_jobs(snapshot, cluster_)),
      usage_(usage_with_waits(snapshot, cluster_, range, waiting_)),
      tree_(snapshot.site->budgets, cluster_, snapshot.site->share.default_weight, usage_.teams()) {
}

void ShareReader::add_hours(TimeRange range, ShareReport& report) const {
  const Site& site = *snapshot_.site;
  share::TeamReport& by_team = report.by_team;
  by_team.add_balances(tree_, usage_.ledger(tree_, site.share.half_life, range).totals());

  const Time last = last_instant(range, snapshot_.now);
  const TimeRange periods{share::earliest_period_start(site, last), range.to};
  by_team.add_budgets(cluster_, usage_.ledger(tree_, site.share.half_life, periods),
                      usage_.known().from, last);
  by_team.add_members(tree_, usage_.teams(), last);

  const share::Usage::Supply supply = usage_.supply(range);
  const bool any_waits =
      supply.waited_gpu_hours > 0 || (last == snapshot_.now && !waiting_.empty());
  report.clusters.push_back({cluster_, tree_.has_budgets(), supply,
                             supply.allocated_gpu_hours > 0 && !any_waits, tree_.teams_left_out()});
}

void ShareReader::add_attempts(TimeRange range, ShareReport& report) const {
  const JobFinder finder{snapshot_, cluster_};
  visit_attempts(snapshot_, cluster_, range, [&](std::string_view job, goodput::Attempt&& attempt) {
    const goodput::RunningAttempt* const running = attempt.end ? nullptr : finder.running(job);
    // When the attempt ended or fell silent for good, or else now.
    const Time until =
        std::min(snapshot_.now, running != nullptr ? running->silent_from(snapshot_.site->rules)
                                                   : attempt.end_time());
    share::IdlePeriodReader reader{{attempt.start, until}, attempt.completed(), *snapshot_.site};
    if (const std::optional sampled = diagnose(snapshot_, cluster_, job, attempt, until)) {
      reader.read(*sampled);
    }
    if (attempt.has_marks()) {
      read_back_from(snapshot_, cluster_, job, until,
                     [&](const JobEvent& event) { return reader.read(event); });
    }
    const share::AttemptUse use = share::use_of(attempt, reader, range, snapshot_.now);
    if (use.gpu_hours <= 0 && !use.wait_s) {
      return;
    }
    const Descriptors& its = attempt.descriptors;
    const share::TeamId leaf =
        tree_.place(its.team, std::min(until, last_instant(range, snapshot_.now)));
    report.by_team.add_attempt(tree_, leaf, its, use);
    if (use.idle_period) {
      report.squatters.push_back({cluster_, std::string{job}, its.team, its.user,
                                  attempt.sizes.back().gpus, *use.idle_period,
                                  use.squatting.gpus_now > 0, use.squatting.wasted_gpu_hours});
    }
  });
  state::visit_waits(snapshot_.store, cluster_, range, [&](state::Name, const goodput::Wait& wait) {
    if (wait.to <= range.to) {
      report.by_team.add_unstarted_wait(tree_, tree_.place(wait.descriptors.team, wait.to),
                                        wait.to - wait.from);
    }
  });
}

ShareReport share_report(const Snapshot& snapshot, const Selection& selection) {
  ShareReport report;
  for (const std::string& cluster : clusters_of(snapshot, selection)) {
    const ShareReader reader{snapshot, cluster, selection.range};
    reader.add_hours(selection.range, report);
    reader.add_attempts(selection.range, report);
  }
  report.squatter_count = report.squatters.size();
  keep_greatest(report.squatters, selection.limit, &Squatter::wasted_gpu_hours);
  return report;
}

}  // namespace fleetpulse::answers
