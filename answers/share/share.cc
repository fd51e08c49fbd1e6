#include "answers/share/share.h"

#include <algorithm>
#include <utility>

#include "answers/goodput/ledgers.h"
#include "models/goodput/allocation.h"
#include "models/goodput/running_attempt.h"
#include "state/tables/waits.h"

namespace fleetpulse::answers {
namespace {

using state::Snapshot;

double gpu_hours_within(const goodput::Attempt& attempt, TimeRange range) {
  return goodput::to_gpu_hours(goodput::allocated_to(attempt, range));
}

/// Reaches back to the start of every budget's period, so that what is spent of each is known.
share::Usage usage_with_waits(const Snapshot& snapshot, const std::string& cluster, TimeRange range,
                              const std::vector<WaitingJob>& waiting) {
  const Time last = std::min(range.to - Duration{1}, snapshot.now);
  const Time from = std::min(range.from, budgets_counted_from(*snapshot.site, last));
  share::Usage usage = usage_of(snapshot, cluster, {from, range.to}, {range.from});
  add_waits(waiting, *snapshot.site, usage);
  return usage;
}

/// What one attempt adds to its team's figures.
struct Conduct {
  std::optional<double> wait_s;
  double gpu_hours = 0;
  share::Squatting squatting;
  std::optional<share::IdleSpell> spell;
};

/// `until` is when the attempt ended, fell silent for good, or now.
Conduct conduct_of(const Snapshot& snapshot, const std::string& cluster, std::string_view job,
                   const goodput::Attempt& attempt, Time until, TimeRange range) {
  const TimeRange counted{range.from, std::min(range.to, until)};
  Conduct conduct{.gpu_hours = gpu_hours_within(attempt, counted)};
  if (attempt.waiting_since && range.contains(attempt.start)) {
    conduct.wait_s = to_seconds(attempt.start - *attempt.waiting_since);
  }
  share::IdleSpellReader reader{{attempt.start, until}, attempt.completed(), *snapshot.site};
  if (attempt.has_marks()) {
    read_back_from(snapshot, cluster, job, until,
                   [&](const JobEvent& event) { return reader.read(event); });
  }
  share::Squatting& squatting = conduct.squatting;
  (reader.can_tell() ? squatting.judged_gpu_hours : squatting.unknown_gpu_hours) =
      conduct.gpu_hours;
  if (const std::optional<share::IdleSpell> spell = reader.spell()) {
    squatting.wasted_gpu_hours =
        gpu_hours_within(attempt, {std::max(counted.from, spell->range.from), counted.to});
    if (squatting.wasted_gpu_hours > 0) {
      squatting.jobs = 1;
      squatting.gpus_now = !attempt.end && until == snapshot.now ? attempt.sizes.back().gpus : 0;
      conduct.spell = spell;
    }
  }
  return conduct;
}

}  // namespace

ShareBooks::ShareBooks(const Snapshot& snapshot, std::string cluster, TimeRange range)
    : snapshot_(snapshot),
      cluster_(std::move(cluster)),
      waiting_(waiting_jobs(snapshot, cluster_)),
      usage_(usage_with_waits(snapshot, cluster_, range, waiting_)),
      tree_(snapshot.site->budgets, cluster_, snapshot.site->share.default_weight, usage_.teams()) {
}

Time ShareBooks::last_instant(TimeRange range) const {
  return std::min(range.to - Duration{1}, snapshot_.now);
}

void ShareBooks::add_hours(TimeRange range, ShareReport& report) const {
  const Site& site = *snapshot_.site;
  share::Statement& statement = report.statement;
  statement.add_balances(tree_, usage_.ledger(tree_, site.share.half_life, range).totals());

  const Time last = last_instant(range);
  const TimeRange periods{budgets_counted_from(site, last), range.to};
  statement.add_budgets(cluster_, usage_.ledger(tree_, site.share.half_life, periods),
                        usage_.known().from, last);
  statement.add_members(tree_, usage_.teams(), last);

  const share::Usage::Supply supply = usage_.supply(range);
  const bool any_waits =
      supply.waited_gpu_hours > 0 || (last == snapshot_.now && !waiting_.empty());
  report.clusters.push_back({cluster_, tree_.has_budgets(), supply,
                             supply.allocated_gpu_hours > 0 && !any_waits, tree_.teams_left_out()});
}

void ShareBooks::add_attempts(TimeRange range, ShareReport& report) const {
  const JobFinder finder{snapshot_, cluster_};
  visit_attempts(snapshot_, cluster_, range, [&](std::string_view job, goodput::Attempt&& attempt) {
    const goodput::RunningAttempt* const running = attempt.end ? nullptr : finder.running(job);
    const Time until =
        std::min(snapshot_.now, running != nullptr ? running->silent_from(snapshot_.site->rules)
                                                   : attempt.end_time());
    const Conduct conduct = conduct_of(snapshot_, cluster_, job, attempt, until, range);
    if (conduct.gpu_hours <= 0 && !conduct.wait_s) {
      return;
    }
    const Descriptors& its = attempt.descriptors;
    const share::TeamId leaf = tree_.place(its.team, std::min(until, last_instant(range)));
    report.statement.add(tree_, leaf, [&](share::TeamFigures& team) {
      if (conduct.wait_s) {
        team.waits_s[share::kind_of(its)].push_back(*conduct.wait_s);
      }
      if (!its.priority.empty()) {
        team.gpu_hours_by_priority[its.priority] += conduct.gpu_hours;
      }
      team.squatting += conduct.squatting;
    });
    if (conduct.spell) {
      report.squatters.push_back(
          {cluster_, std::string{job}, its.team, its.user, attempt.sizes.back().gpus,
           *conduct.spell, conduct.squatting.gpus_now > 0, conduct.squatting.wasted_gpu_hours});
    }
  });
  state::visit_waits(snapshot_.store, cluster_, range, [&](state::Name, const goodput::Wait& wait) {
    if (wait.to <= range.to) {
      report.statement.add(tree_, tree_.place(wait.descriptors.team, wait.to),
                           [&](share::TeamFigures& team) {
                             team.unstarted_waits_s.push_back(to_seconds(wait.to - wait.from));
                           });
    }
  });
}

ShareReport share_report(const Snapshot& snapshot, const Selection& selection) {
  ShareReport report;
  for (const std::string& cluster : clusters_of(snapshot, selection)) {
    const ShareBooks books{snapshot, cluster, selection.range};
    books.add_hours(selection.range, report);
    books.add_attempts(selection.range, report);
  }
  report.squatter_count = report.squatters.size();
  keep_greatest(report.squatters, selection.limit, &Squatter::wasted_gpu_hours);
  return report;
}

}  // namespace fleetpulse::answers
