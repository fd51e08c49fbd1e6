#include <fmt/core.h>

#include <algorithm>

#include "answers/expiry.h"
#include "answers/parameters.h"
#include "answers/reliability/descriptions.h"
#include "answers/share/common.h"
#include "answers/share/share.h"

namespace fleetpulse::answers {
namespace {

struct ShareAnswer {
  Dateline when;
  ShareReport report;
  std::string reference_hardware;
  std::optional<std::string> top_priority;
  std::vector<std::string> notes;
};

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
  note_teams_left_out(left_out, notes);
  note_truncation(report.squatters.size(), report.squatter_count, "squatters", "most wasteful",
                  notes);
  return notes;
}

ShareAnswer answer_share(const Asking& asking) {
  const Selection selection{known_cluster(asking), range_of_totals(asking),
                            page_size(asking.parameters)};
  const ShareSettings& settings = asking.snapshot.site->share;
  ShareAnswer answer{dateline(asking, selection.range), share_report(asking.snapshot, selection),
                     settings.reference_hardware};
  answer.top_priority = answer.report.by_team.top_priority(settings);
  answer.notes = notes_on(answer.report);
  if (const Time before = expired_before(asking.snapshot, selection.cluster);
      selection.range.from < before) {
    answer.notes.push_back(
        note_on_expiry(asking.snapshot, before,
                       "what was owed then is worked out by the day, capacity is unknown, and "
                       "waits, priorities and squatting are only of the jobs that remain"));
    for (ClusterShare& each : answer.report.clusters) {
      each.supply.capacity_gpu_hours.reset();
    }
  }
  return answer;
}

void describe_budget(json::Object& out, const share::BudgetStatus& status) {
  const share::Drawdown drawdown = status.drawdown.value_or(share::Drawdown{});
  out.name("Budget");
  out.field("cluster", status.cluster);
  out.field("from", status.budget.from);
  out.field("weight", status.budget.weight, "Against its siblings' weights");
  out.field("gpu_hours", status.budget.gpu_hours, "For each period");
  out.null_unless(status.drawdown.has_value(), [&](json::Object& in_hours) {
    in_hours.field("period", status.budget.period);
    in_hours.field("period_ends", drawdown.period.to);
    in_hours.field("spent_gpu_hours", drawdown.spent_gpu_hours, "In the current period");
    in_hours.field("runs_out", drawdown.runs_out, "Null if it will outlast the period");
  });
}

void describe_squatting(json::Object& out, const share::Squatting& squatting) {
  out.name("Squatting");
  out.null_unless(squatting.judged_gpu_hours > 0, [&](json::Object& judged) {
    judged.field("jobs", squatting.jobs);
    judged.field("wasted_gpu_hours", squatting.wasted_gpu_hours);
    judged.field("gpus_now", squatting.gpus_now, "Held by jobs that are still squatting");
  });
  out.field("unknown_gpu_hours", squatting.unknown_gpu_hours,
            "Of attempts that report too little to be judged");
}

void describe_team_figures(json::Object& out, const share::TeamFigures& team,
                           const std::optional<std::string>& top_priority) {
  describe_team_balance(out, team);
  out.field("top_priority_ratio", share::priority_ratio(team, top_priority),
            "Of the GPU-hours that state a priority, the part at `top_priority`");
  out.field("squatting", team.squatting, describe_squatting);
}

void describe_team_share(json::Object& out, const TeamRow& row,
                         const std::optional<std::string>& top_priority) {
  const auto& [path, team] = row;
  out.name("TeamShare");
  out.field("team", path);
  describe_team_figures(out, team, top_priority);
  out.field("budgets", team.budgets, describe_budget, "One for each cluster where it has one");
  out.field("runs_out", team.runs_out(),
            "When the first of them will be spent, if within its period");
  out.field("members", team.largest_members(),
            "For a default, the 20 largest teams that it stands for");
  out.field("member_count", team.members.size(), "How many teams a default stands for");
}

void describe_cluster_share(json::Object& out, const ClusterShare& cluster) {
  out.name("ClusterShare");
  out.field("cluster", cluster.cluster);
  out.field("has_budgets", cluster.has_budgets);
  out.field("capacity_gpu_hours", cluster.supply.capacity_gpu_hours, "In service");
  out.field("allocated_gpu_hours", cluster.supply.allocated_gpu_hours);
  out.field("queued_gpu_hours", cluster.supply.waited_gpu_hours);
  out.field("utilization", cluster.supply.utilization(),
            "`allocated_gpu_hours` over `capacity_gpu_hours`");
  out.field("demand_understated", cluster.is_demand_understated,
            "Jobs ran and none was seen to wait");
}

void describe_squatter(json::Object& out, const Squatter& job) {
  out.name("Squatter");
  out.field("cluster", job.cluster);
  out.field("job", job.job);
  out.field("team", json::or_null(job.team));
  out.field("user", json::or_null(job.user));
  out.field("gpus", job.gpus);
  out.field("cause", job.idle_period.cause);
  out.field("since", job.idle_period.range.from);
  out.field("is_running", job.is_running);
  out.field("wasted_gpu_hours", job.wasted_gpu_hours, "Within the range");
}

void describe_share(json::Object& out, const ShareAnswer& answer) {
  const ShareReport& report = answer.report;
  const auto describe_team = [&](json::Object& team, const TeamRow& row) {
    describe_team_share(team, row, answer.top_priority);
  };
  out.name("Share");
  describe_dateline(out, answer.when);
  out.field("reference_hardware", json::or_null(answer.reference_hardware),
            "GPU-hours are weighted by price against this type");
  out.field("top_priority", answer.top_priority);
  out.field("demand_understated",
            std::ranges::any_of(report.clusters, &ClusterShare::is_demand_understated),
            "Some cluster ran jobs and showed none waiting");
  out.object("total", [&](json::Object& total) {
    total.name("TotalShare");
    describe_team_figures(total, report.by_team.total(), answer.top_priority);
  });
  out.field("teams", report.by_team.teams_below_root(), describe_team,
            "Each comes just before those below it, and includes them");
  out.field("clusters", report.clusters, describe_cluster_share);
  out.field("squatters", report.squatters, describe_squatter, "Jobs that hold GPUs and are idle");
  out.field("notes", answer.notes, "Sentences for people");
}

std::string teams_table(const Json& document) {
  Json rows = document.at("teams");
  if (rows.empty()) {
    return "";
  }
  rows.push_back(document.at("total"));
  const Json& reference = document.at("reference_hardware");
  return titled_table(
      fmt::format("GPU-hours{}: {} of those owed reached the teams owed them",
                  reference.is_null() ? "" : ", weighted by price against " + text(reference),
                  percent(figure(document, "/total/delivered_ratio"))),
      {"lrrrrrrrr",
       {"team", "asked", "owed", "received", "of owed", "wait P50", "P90", "top priority",
        "squatted"}},
      rows, [](const Json& team) {
        std::vector<std::string> cells = balance_cells(team);
        cells.push_back(percent(figure(team, "/top_priority_ratio")));
        cells.push_back(number_at(team, "/squatting/wasted_gpu_hours"));
        return cells;
      });
}

std::string drawdown_table(const Json& teams) {
  Json rows = Json::array();
  for (const Json& team : teams) {
    for (Json budget : team.at("budgets")) {
      if (!budget.at("gpu_hours").is_null()) {
        budget["team"] = team.at("team");
        rows.push_back(std::move(budget));
      }
    }
  }
  return titled_table(
      "Budgets in GPU-hours",
      {"llrlrl", {"team", "cluster", "GPU-hours", "a", "spent", "runs out"}}, rows,
      [](const Json& each) {
        const bool is_spent = figure(each, "/spent_gpu_hours") >= figure(each, "/gpu_hours");
        const Json& runs_out = each.at("runs_out");
        const std::string when = runs_out.is_null() ? "not this period" : minute_of(runs_out);
        return std::vector<std::string>{text(each.at("team")),
                                        text(each.at("cluster")),
                                        number_at(each, "/gpu_hours"),
                                        text(each.at("period")),
                                        number_at(each, "/spent_gpu_hours"),
                                        is_spent ? "spent" : when};
      });
}

std::string default_lines(const Json& teams) {
  std::string lines;
  for (const Json& team : teams) {
    if (!team.at("members").empty()) {
      const std::int64_t others = count(team, "/member_count") - std::ssize(team.at("members"));
      lines += printable(fmt::format(
                   "{} includes {}{}", text(team.at("team")), comma_separated(team.at("members")),
                   others > 0 ? " and " + count_of(others, "smaller team") : "")) +
               '\n';
    }
  }
  return lines;
}

std::vector<std::string> cluster_row(const Json& each) {
  return {text(each.at("cluster")), number_at(each, "/capacity_gpu_hours"),
          number_at(each, "/allocated_gpu_hours"), number_at(each, "/queued_gpu_hours"),
          percent(figure(each, "/utilization"))};
}

std::vector<std::string> squatter_row(const Json& job) {
  return {text(job.at("cluster")),
          text(job.at("job")),
          text(job.at("team")),
          number_at(job, "/gpus"),
          text(job.at("cause")),
          minute_of(job.at("since")),
          job.at("is_running").get<bool>() ? "running" : "ended",
          number_at(job, "/wasted_gpu_hours")};
}

std::string share_page(const Json& document) {
  const Json& teams = document.at("teams");
  const std::string body = join_sections(
      {teams_table(document) + default_lines(teams), drawdown_table(teams),
       waits_table(document.at("total").at("waits")),
       titled_table("Utilisation",
                    {"lrrrr", {"cluster", "GPU-hours in service", "allocated", "queued", "in use"}},
                    document.at("clusters"), cluster_row),
       titled_table("Squatters",
                    {"lllrlllr",
                     {"cluster", "job", "team", "GPUs", "cause", "since", "", "GPU-hours wasted"}},
                    document.at("squatters"), squatter_row),
       note_lines(document.at("notes"))},
      "There are no events yet.");
  return join_sections({dateline_of(document), body}, "");
}

}  // namespace

Question share_question() {
  return {.name = "get_share",
          .path = "/v1/share",
          .command = "share",
          .summary = "Show what each team was owed and received, and who squats",
          .parameters = {kOnlyCluster, kFrom, kTo, kLimit},
          .answer = {answer_share, describe_share},
          .tables = [](std::string_view text) { return read_document(text, share_page); }};
}

}  // namespace fleetpulse::answers
