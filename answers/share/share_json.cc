#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "answers/cells.h"
#include "answers/reliability/reliability_parts.h"
#include "answers/share/documents.h"
#include "answers/text.h"

namespace fleetpulse::answers {
namespace {

using reliability::percentile;
using share::TeamFigures;

Json ratio(double part, std::optional<double> whole) {
  return whole > 0. ? Json(part / *whole) : Json();
}

Json mean(const std::vector<double>& values) {
  return ratio(std::reduce(values.begin(), values.end()), static_cast<double>(values.size()));
}

/// `all` that led to a start, each kind of those that has any, and the waits that led to none.
Json waits_entry(const TeamFigures& team) {
  Json entry{{"all", nullptr}};
  std::vector<double> all;
  for (const share::Kind kind : all_values<share::Kind>()) {
    if (const std::vector<double>& waits_s = team.waits_s[kind]; !waits_s.empty()) {
      entry[std::string{name_of(kind)}] = wait_entry(waits_s);
      all.insert(all.end(), waits_s.begin(), waits_s.end());
    }
  }
  entry["all"] = wait_entry(all);
  if (!team.unstarted_waits_s.empty()) {
    entry["never_started"] = wait_entry(team.unstarted_waits_s);
  }
  return entry;
}

Json balance_entry(const TeamFigures& team) {
  return {{"asked_gpu_hours", team.balance.asked},
          {"owed_gpu_hours", team.balance.owed},
          {"received_gpu_hours", team.balance.received},
          {"received_ratio", or_null(team.received_ratio())},
          {"delivered_ratio", or_null(team.delivered_ratio())},
          {"waits", waits_entry(team)}};
}

/// Every team but the root, each with its path and then `entry(figures)`.
Json team_entries(const share::Statement& statement, const auto& entry) {
  Json teams = Json::array();
  for (const auto& [path, figures] : statement.teams()) {
    if (!path.empty()) {
      Json team{{"team", path}};
      team.update(entry(figures));
      teams.push_back(std::move(team));
    }
  }
  return teams;
}

Json budget_entry(const share::BudgetStatus& status) {
  const auto& [cluster, budget, drawdown] = status;
  Json entry{{"cluster", cluster},
             {"from", or_null(budget.from)},
             {"weight", or_null(budget.weight)},
             {"gpu_hours", or_null(budget.gpu_hours)}};
  entry["period"] = drawdown ? Json(name_of(budget.period)) : Json();
  entry["period_ends"] = drawdown ? Json(format_time(drawdown->period.to)) : Json();
  entry["spent_gpu_hours"] = drawdown ? Json(drawdown->spent_gpu_hours) : Json();
  entry["runs_out"] = drawdown ? or_null(drawdown->runs_out) : Json();
  return entry;
}

Json squatting_entry(const share::Squatting& squatting) {
  const auto if_judged = [&](auto value) {
    return squatting.judged_gpu_hours > 0 ? Json(value) : Json();
  };
  return {{"jobs", if_judged(squatting.jobs)},
          {"wasted_gpu_hours", if_judged(squatting.wasted_gpu_hours)},
          {"gpus_now", if_judged(squatting.gpus_now)},
          {"unknown_gpu_hours", squatting.unknown_gpu_hours}};
}

Json cluster_entry(const ClusterShare& cluster) {
  const share::Usage::Supply& supply = cluster.supply;
  return {{"cluster", cluster.cluster},
          {"has_budgets", cluster.has_budgets},
          {"capacity_gpu_hours", or_null(supply.capacity_gpu_hours)},
          {"allocated_gpu_hours", supply.allocated_gpu_hours},
          {"queued_gpu_hours", supply.waited_gpu_hours},
          {"utilization", or_null(supply.utilization())},
          {"demand_understated", cluster.is_demand_understated}};
}

Json squatter_entry(const Squatter& job) {
  return {{"cluster", job.cluster},
          {"job", job.job},
          {"team", or_null(job.team)},
          {"user", or_null(job.user)},
          {"gpus", job.gpus},
          {"cause", name_of(job.spell.cause)},
          {"since", format_time(job.spell.range.from)},
          {"is_running", job.is_running},
          {"wasted_gpu_hours", job.wasted_gpu_hours}};
}

/// Says so if a list holds only `shown` of its `all` items.
void note_cut(std::size_t shown, std::size_t all, std::string_view items, std::string_view which,
              std::vector<std::string>& notes) {
  if (shown < all) {
    notes.push_back(fmt::format("of {} {}, the {} {} are listed: raise limit for more", all, items,
                                shown, which));
  }
}

std::vector<std::string> notes_on(const ShareReport& report) {
  std::vector<std::string> notes;
  const auto note_where = [&](const auto& holds, std::string_view what) {
    std::vector<std::string> clusters;
    for (const ClusterShare& each : report.clusters) {
      if (holds(each) && each.supply.allocated_gpu_hours + each.supply.waited_gpu_hours > 0) {
        clusters.push_back(each.cluster);
      }
    }
    if (!clusters.empty()) {
      notes.push_back(fmt::format("in {}, {}", clusters_named(clusters), what));
    }
  };
  note_where([](const ClusterShare& each) { return each.is_demand_understated; },
             "no job was seen to wait, so demand is understated: a team seems to be owed just what "
             "it received");
  note_where([](const ClusterShare& each) { return !each.supply.capacity_gpu_hours; },
             "the size is unknown, so only the GPU time that was allocated is divided: configure "
             "gpus");
  note_where([](const ClusterShare& each) { return !each.has_budgets; },
             "there are no budgets, so teams weigh the same");
  std::size_t left_out = 0;
  for (const ClusterShare& each : report.clusters) {
    left_out += each.teams_left_out;
  }
  if (left_out > 0) {
    notes.push_back(note_on_teams_left_out(left_out));
  }
  note_cut(report.squatters.size(), report.squatter_count, "squatters", "most wasteful", notes);
  return notes;
}

std::vector<std::string> notes_on(const QueueAdvice& advice) {
  std::vector<std::string> notes;
  std::vector<std::string> of_unknown_size;
  std::size_t waiting_jobs = 0;
  for (const PoolSummary& pool : advice.pools) {
    waiting_jobs += static_cast<std::size_t>(pool.waiting_jobs);
    if (!pool.gpus && pool.waiting_jobs > 0) {
      of_unknown_size.push_back(pool.name.cluster);
    }
  }
  if (!of_unknown_size.empty()) {
    notes.push_back(fmt::format(
        "in {}, the size is unknown, so jobs are ordered but none is told to start: configure gpus",
        clusters_named(of_unknown_size)));
  }
  if (advice.teams_left_out > 0) {
    notes.push_back(note_on_teams_left_out(advice.teams_left_out));
  }
  note_cut(advice.jobs.size(), waiting_jobs, "waiting jobs", "first in their pools", notes);
  note_cut(advice.preemptible.size(), advice.preemptible_count, "preemptible jobs",
           "with least to lose", notes);
  note_cut(advice.drains.size(), advice.drain_count, "nodes to drain", "held longest", notes);
  return notes;
}

Json advised_entry(const AdvisedJob& job) {
  return {{"cluster", job.pool.cluster},
          {"hardware", or_null(job.pool.hardware)},
          {"job", job.job},
          {"team", or_null(job.team)},
          {"budget", job.budget},
          {"gpus", job.gpus},
          {"recent_gpu_hours", job.standing.decayed.received},
          {"recent_owed_gpu_hours", job.standing.decayed.owed},
          {"over_budget", job.standing.is_over_budget}};
}

std::string explanation_of(const QueuedJob& job) {
  const share::Standing& standing = job.who.standing;
  switch (job.reason) {
    case share::Reason::kOverdue:
      return "it has been first in its team's line for too long";
    case share::Reason::kFastLane:
      return "it is a small debug job";
    case share::Reason::kBackfill:
      return "it fits now, and should not delay the job that GPUs are held for";
    case share::Reason::kTooLarge:
      return "it needs more GPUs than are in service";
    case share::Reason::kBlocked:
      return "its scheduler will not start it: " + job.blocked_by;
    case share::Reason::kFairShare:
    case share::Reason::kInTurn:
      break;
  }
  return fmt::format("{} has lately received {} GPU-hours and was owed {}{}", job.who.budget,
                     number(standing.decayed.received), number(standing.decayed.owed),
                     standing.has_spent_budget ? "; its budget is spent" : "");
}

Json queued_entry(const QueuedJob& job) {
  Json entry{{"position", job.position}};
  entry.update(advised_entry(job.who));
  entry.update(Json{{"waiting_since", format_time(job.waiting_since)},
                    {"expected_runtime_s",
                     job.expected_runtime ? Json(to_seconds(*job.expected_runtime)) : Json()},
                    {"reason", name_of(job.reason)},
                    {"explanation", explanation_of(job)},
                    {"starts_now", or_null(job.starts_now)},
                    {"preempts", job.preempts},
                    {"reserved_for", or_null(job.reserved_for)}});
  return entry;
}

Json preemptible_entry(const PreemptibleJob& job) {
  Json entry = advised_entry(job.who);
  entry["preemptible_since"] = format_time(job.protected_until);
  entry["unsaved_gpu_hours"] = job.reports_steps ? Json(job.unsaved_gpu_hours) : Json();
  return entry;
}

Json pool_entry(const PoolSummary& pool) {
  return {{"cluster", pool.name.cluster},      {"hardware", or_null(pool.name.hardware)},
          {"gpus", or_null(pool.gpus)},        {"held_gpus", pool.held_gpus},
          {"waiting_jobs", pool.waiting_jobs}, {"waiting_gpus", pool.waiting_gpus}};
}

}  // namespace

Json wait_entry(const std::vector<double>& waits_s) {
  return {{"jobs", waits_s.size()},
          {"mean_s", mean(waits_s)},
          {"p50_s", or_null(percentile(waits_s, 0.5))},
          {"p90_s", or_null(percentile(waits_s, 0.9))},
          {"max_s", or_null(percentile(waits_s, 1))}};
}

std::string note_on_teams_left_out(std::size_t teams) {
  return fmt::format(
      "without budgets only a cluster's {} largest teams have a place of their own, so {} smaller "
      "ones count under {}",
      share::kMaxUnbudgetedTeams, teams, share::kDefaultTeam);
}

std::string share_json(const Dateline& when, const ShareReport& report,
                       const ShareSettings& settings) {
  const std::optional<std::string> top = report.statement.top_priority(settings);
  const auto entry = [&](const TeamFigures& team) {
    Json figures = balance_entry(team);
    figures["top_priority_ratio"] = or_null(share::priority_ratio(team, top));
    figures["squatting"] = squatting_entry(team.squatting);
    return figures;
  };
  const auto team_entry = [&](const TeamFigures& team) {
    Json figures = entry(team);
    figures["budgets"] = array_of(team.budgets, budget_entry);
    figures["runs_out"] = or_null(team.runs_out());
    figures["members"] = team.largest_members();
    figures["member_count"] = team.members.size();
    return figures;
  };
  return dated_line(when,
                    {{"reference_hardware", or_null(settings.reference_hardware)},
                     {"top_priority", or_null(top)},
                     {"demand_understated",
                      std::ranges::any_of(report.clusters, &ClusterShare::is_demand_understated)},
                     {"total", entry(report.statement.total())},
                     {"teams", team_entries(report.statement, team_entry)},
                     {"clusters", array_of(report.clusters, cluster_entry)},
                     {"squatters", array_of(report.squatters, squatter_entry)},
                     {"notes", notes_on(report)}});
}

std::string queue_json(const Dateline& when, const QueueAdvice& advice) {
  const auto drain_entry = [&](const NodeDrain& drain) {
    return Json{{"cluster", drain.cluster},
                {"node", drain.node},
                {"jobs", drain.jobs},
                {"drain_at", format_time(drain.drain_at)}};
  };
  return dated_line(when, {{"jobs", array_of(advice.jobs, queued_entry)},
                           {"preemptible", array_of(advice.preemptible, preemptible_entry)},
                           {"drains", array_of(advice.drains, drain_entry)},
                           {"pools", array_of(advice.pools, pool_entry)},
                           {"notes", notes_on(advice)}});
}

std::string replay_json(const ReplaySetup& setup, const share::Outcome& outcome) {
  const TeamFigures& total = outcome.statement.total();
  Json document{{"cluster", setup.cluster},
                {"policy", name_of(setup.policy)},
                {"runtimes", name_of(setup.runtimes)},
                {"gpus", setup.gpus},
                {"from", format_time(outcome.measured.from)},
                {"to", format_time(outcome.measured.to)},
                {"finished", format_time(outcome.finished)},
                {"jobs", outcome.jobs},
                {"unfinished_jobs", outcome.unfinished_jobs},
                {"load", ratio(outcome.demand_gpu_hours, outcome.capacity_gpu_hours)},
                {"utilization", ratio(total.balance.received, outcome.capacity_gpu_hours)},
                {"slowdown",
                 {{"mean", mean(outcome.slowdowns)},
                  {"p50", or_null(percentile(outcome.slowdowns, 0.5))},
                  {"p90", or_null(percentile(outcome.slowdowns, 0.9))}}},
                {"longest_wait_at_front_s", to_seconds(outcome.longest_wait_at_front)},
                {"preemptions", outcome.preemptions},
                {"preemptions_within_min_runtime", outcome.preemptions_within_min_runtime},
                {"lost_gpu_hours", outcome.lost_gpu_hours},
                {"lost_ratio", ratio(outcome.lost_gpu_hours, total.balance.received)}};
  document.update(balance_entry(total));
  document["teams"] = team_entries(outcome.statement, balance_entry);
  document["notes"] = setup.notes;
  return to_line(document);
}

}  // namespace fleetpulse::answers
