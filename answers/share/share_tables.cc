#include <fmt/format.h>

#include "answers/cells.h"
#include "answers/reliability/reliability_parts.h"
#include "answers/share/documents.h"

namespace fleetpulse::answers {
namespace {

using Cells = std::vector<std::string>;

std::string percent_at(const Json& object, const std::string& pointer) {
  return percent(figure(object, pointer));
}

std::string list_of(const Json& names) {
  return fmt::format("{}", fmt::join(names.get<Cells>(), ", "));
}

std::string notes_of(const Json& document) {
  return note_lines(document.at("notes").get<Cells>());
}

/// The last part of a team's path, indented by its depth.
std::string tree_cell(const Json& team) {
  const std::string path = text(team.at("team"));
  const auto depth = static_cast<std::size_t>(std::ranges::count(path, '/'));
  return std::string(2 * depth, ' ') + path.substr(path.rfind('/') + 1);
}

Cells balance_cells(const Json& team) {
  return {team.contains("team") ? tree_cell(team) : "all",
          number_at(team, "/asked_gpu_hours"),
          number_at(team, "/owed_gpu_hours"),
          number_at(team, "/received_gpu_hours"),
          percent_at(team, "/received_ratio"),
          duration_at(team, "/waits/all/p50_s"),
          duration_at(team, "/waits/all/p90_s")};
}

std::string waits_table(const Json& waits) {
  Table table{"lrrrrr", {"kind", "jobs", "mean", "P50", "P90", "longest"}};
  for (const auto& entry : waits.items()) {
    const Json& each = entry.value();
    table.add({entry.key(), number_at(each, "/jobs"), duration_at(each, "/mean_s"),
               duration_at(each, "/p50_s"), duration_at(each, "/p90_s"),
               duration_at(each, "/max_s")});
  }
  return count(waits, "/all/jobs") == 0 && !waits.contains("never_started")
             ? ""
             : "Queue waits\n" + table.to_string();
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
                  percent_at(document, "/total/delivered_ratio")),
      {"lrrrrrrrr",
       {"team", "asked", "owed", "received", "of owed", "wait P50", "P90", "top priority",
        "squatted"}},
      rows, [](const Json& team) {
        Cells cells = balance_cells(team);
        cells.push_back(percent_at(team, "/top_priority_ratio"));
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
        return Cells{text(each.at("team")),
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
                   "{} includes {}{}", text(team.at("team")), list_of(team.at("members")),
                   others > 0 ? " and " + count_of(others, "smaller team") : "")) +
               '\n';
    }
  }
  return lines;
}

Cells cluster_row(const Json& each) {
  return {text(each.at("cluster")), number_at(each, "/capacity_gpu_hours"),
          number_at(each, "/allocated_gpu_hours"), number_at(each, "/queued_gpu_hours"),
          percent_at(each, "/utilization")};
}

Cells squatter_row(const Json& job) {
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
       notes_of(document)},
      "There are no events yet.");
  return join_sections({dateline_of(document), body}, "");
}

std::string pool_cell(const Json& job) {
  const Json& hardware = job.at("hardware");
  return text(job.at("cluster")) + (hardware.is_null() ? "" : " " + text(hardware));
}

std::string action_cell(const Json& job) {
  if (job.at("starts_now") == true) {
    return job.at("preempts").empty() ? "start" : "preempt " + list_of(job.at("preempts"));
  }
  return job.at("reserved_for").is_null() ? "wait"
                                          : "hold until " + minute_of(job.at("reserved_for"));
}

Cells queued_row(const Json& job) {
  return {pool_cell(job),
          number_at(job, "/position"),
          text(job.at("job")),
          number_at(job, "/gpus"),
          duration_at(job, "/expected_runtime_s"),
          action_cell(job),
          text(job.at("reason")),
          text(job.at("explanation"))};
}

Cells preemptible_row(const Json& job) {
  return {pool_cell(job),
          text(job.at("job")),
          text(job.at("budget")),
          number_at(job, "/gpus"),
          minute_of(job.at("preemptible_since")),
          number_at(job, "/unsaved_gpu_hours")};
}

std::string queue_page(const Json& document) {
  const auto drain_row = [&](const Json& node) {
    return Cells{
        text(node.at("cluster")), text(node.at("node")),
        node.at("drain_at") == document.at("as_of") ? "now" : minute_of(node.at("drain_at")),
        list_of(node.at("jobs"))};
  };
  const std::string waiting =
      titled_table("Waiting jobs, in the order that they should start",
                   {"lrlrrlll", {"pool", "", "job", "GPUs", "runtime P90", "advice", "reason", ""}},
                   document.at("jobs"), queued_row);
  return join_sections(
      {dateline_of(document), waiting.empty() ? "No job is waiting.\n" : waiting,
       titled_table("May be preempted, least unsaved work first",
                    {"lllrlr", {"pool", "job", "budget", "GPUs", "since", "unsaved GPU-hours"}},
                    document.at("preemptible"), preemptible_row),
       titled_table("Nodes that await repair", {"llll", {"cluster", "node", "can drain", "jobs"}},
                    document.at("drains"), drain_row),
       notes_of(document)},
      "");
}

std::string replay_page(const Json& document) {
  const auto of = [&](const std::string& pointer) { return number_at(document, pointer); };
  Table summary{"ll", {}};
  summary.add({"load", of("/load") + " times the supply"});
  summary.add({"utilisation", percent_at(document, "/utilization")});
  summary.add({"owed and received", percent_at(document, "/delivered_ratio")});
  summary.add({"slowdown", fmt::format("mean {}, P50 {}, P90 {}", of("/slowdown/mean"),
                                       of("/slowdown/p50"), of("/slowdown/p90"))});
  summary.add(
      {"preemptions", fmt::format("{}, of which {} within a minimum runtime", of("/preemptions"),
                                  of("/preemptions_within_min_runtime"))});
  summary.add({"lost work", fmt::format("{} GPU-hours, {} of those received", of("/lost_gpu_hours"),
                                        percent_at(document, "/lost_ratio"))});
  summary.add(
      {"longest wait first in a team's line", duration_at(document, "/longest_wait_at_front_s")});
  summary.add({"last job finished", minute_of(document.at("finished"))});
  const std::string title =
      fmt::format("Simulated: {} of {} on {} GPUs under {}, with {} runtimes, from {} to {} UTC",
                  count_of(count(document, "/jobs"), "job"), text(document.at("cluster")),
                  of("/gpus"), text(document.at("policy")), text(document.at("runtimes")),
                  minute_of(document.at("from")), minute_of(document.at("to")));
  return join_sections(
      {printable(title) + '\n' + summary.to_string(), waits_table(document.at("waits")),
       titled_table(
           "GPU-hours",
           {"lrrrrrr", {"team", "asked", "owed", "received", "of owed", "wait P50", "P90"}},
           document.at("teams"), balance_cells),
       notes_of(document)},
      "");
}

}  // namespace

std::string share_tables(std::string_view json) {
  return read_document(json, share_page);
}

std::string queue_tables(std::string_view json) {
  return read_document(json, queue_page);
}

std::string replay_tables(std::string_view json) {
  return read_document(json, replay_page);
}

}  // namespace fleetpulse::answers
