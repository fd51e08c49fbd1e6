#include <fmt/core.h>

#include <algorithm>

#include "answers/paging.h"
#include "answers/reliability/nodes.h"
#include "answers/reliability/questions.h"
#include "models/reliability/hostlist.h"

namespace fleetpulse::answers {
namespace {

using reliability::ClusterFailures;
using reliability::NodeAction;
using reliability::NodeAssessment;

constexpr http::Text kNode{"node", "NAME", "Show this node alone, with its history"};

/// A ranking, or one node's history.
struct NodesAnswer {
  Dateline when;
  std::optional<std::vector<ClusterFailures>> clusters;  ///< Only in a ranking.
  std::vector<NodeDetail> nodes;  ///< In a ranking, they have only their assessments.
  std::size_t count = 0;
};

NodesAnswer answer_nodes(const Asking& asking) {
  Selection selection = selection_of(asking);
  if (!kFrom(asking.parameters)) {
    const Time end = std::min(selection.range.to, asking.snapshot.now);
    selection.range.from =
        std::max(selection.range.from, floor_to(end, kDay) - kReliabilityHorizon);
  }
  NodesAnswer answer{dateline(asking, selection.range)};
  if (const std::optional<std::string> node = kNode(asking.parameters)) {
    answer.nodes = find_node(asking.snapshot, selection, *node);
    if (answer.nodes.empty()) {
      throw http::Problem(http::kNotFound, fmt::format("no node '{}' is known", *node), "node");
    }
    answer.count = answer.nodes.size();
    return answer;
  }
  const std::size_t offset = list_offset(asking.parameters);
  selection.limit += offset;
  NodeRanking ranking = rank_nodes(asking.snapshot, selection);
  drop_first(ranking.nodes, offset);
  answer.count = ranking.count;
  answer.clusters = std::move(ranking.clusters);
  answer.nodes.reserve(ranking.nodes.size());
  for (NodeAssessment& node : ranking.nodes) {
    answer.nodes.push_back({std::move(node)});
  }
  return answer;
}

std::string evidence_against(const NodeAssessment& node) {
  std::string failures = fmt::format(
      "{} in {} days, where a sound node has {}", count_of(node.exposure.failures, "failure"),
      number(node.exposure.days), number(node.verdict.expected_failures));
  if (node.first_failures > 0) {
    failures += fmt::format("; {} failed on it first", count_of(node.first_failures, "job"));
  }
  if (!node.kills_jobs) {
    return failures;
  }
  return fmt::format("jobs of {} died on it {}, where {} would be usual{}",
                     count_of(node.job_deaths.users, "user"),
                     count_of(node.job_deaths.count, "time"), number(node.job_deaths.expected),
                     node.exposure.failures + node.first_failures > 0 ? "; " + failures : "");
}

std::string advice_on(const NodeAssessment& node) {
  switch (node.action()) {
    case NodeAction::kRepair:
      return "drain it and send it for repair";
    case NodeAction::kReplaceGpu:
      return "drain it and replace GPU " + node.suspect_gpu;
    case NodeAction::kDiagnose:
      return "drain it and run diagnostics";
    case NodeAction::kWatch:
      return "keep large jobs off it";
    case NodeAction::kNone:
      break;
  }
  return "";
}

void describe_assessment(json::Object& out, const NodeAssessment& node) {
  out.field("cluster", node.cluster);
  out.field("node", node.node);
  out.field("lemon", node.is_lemon(), "Whether it fails far more than its exposure explains");
  out.field("action", node.action());
  out.field("advice", json::or_null(advice_on(node)), "The `action` as a sentence");
  out.field("evidence", evidence_against(node));
  out.field("lemon_probability", node.verdict.probability,
            "The chance that it is a lemon, given its failures");
  out.field("failures", node.exposure.failures, "Without `shared_failures`");
  out.field("expected_failures", node.verdict.expected_failures, "Of a sound node in as many days");
  out.field("days_in_service", node.exposure.days);
  out.field("failures_by_cause", json::nonzero(node.failures_by_cause));
  out.field("shared_failures", node.shared_failures, "Those in which its rack or a switch failed");
  out.field("last_failure", node.last_failure);
  out.field("warnings", node.warnings, "Its faults of severity `warning`");
  out.field("times_out_of_service", node.times_out_of_service);
  out.object("job_deaths", [&](json::Object& deaths) {
    deaths.field("count", node.job_deaths.count,
                 "With no fault to blame; one for each user and day");
    deaths.field("users", node.job_deaths.users, "How many users lost those jobs");
    deaths.field("expected", json::known_if(node.job_deaths.expected > 0, node.job_deaths.expected),
                 "The `count` at the other nodes' rate");
  });
  out.field("first_failures", node.first_failures,
            "Jobs whose logs say that they failed on it first");
  out.field("interruptions", node.interruptions);
  out.field("cost", node.waste, describe_waste);
  out.field("down", node.is_out, "Whether it is broken or drained now");
  out.field("state", node.status.state);
  out.field("reason", json::or_null(node.status.reason));
  out.field("hardware", json::or_null(node.status.hardware));
  out.field("rack", json::or_null(node.status.rack));
  out.field("driver", json::or_null(node.status.driver));
  out.field("firmware", json::or_null(node.status.firmware));
}

void describe_node_fault(json::Object& out, const reliability::Fault& fault) {
  describe_fault(out, fault.id);
  out.name("NodeFault");
  out.field("severity", fault.severity);
  out.field("needs_reset", fault.needs_reset(), "Whether it keeps the node down until a repair");
  out.field("last_report", fault.last_report);
  out.field("message", json::or_null(fault.message));
}

void describe_repair(json::Object& out, const reliability::Repair& repair) {
  out.field("time", repair.time);
  out.field("gpu", json::or_null(repair.gpu));
  out.field("category", repair.category);
  out.field("check", json::or_null(repair.check));
}

void describe_status(json::Object& out, const reliability::NodeStatus& status) {
  out.field("time", status.from);
  out.field("state", status.state);
  out.field("reason", json::or_null(status.reason));
  out.field("driver", json::or_null(status.driver));
  out.field("firmware", json::or_null(status.firmware));
}

void describe_history(json::Object& out, const NodeDetail& node) {
  out.field("faults", node.record.history.faults, describe_node_fault);
  out.field("repairs", node.record.history.repairs, describe_repair);
  out.field("states", node.record.statuses, describe_status);
  out.field("outages", node.record.downtime.out_of_service,
            [](json::Object& row, const TimeRange& outage) {
              row.field("from", outage.from);
              row.field("to", json::known_if(outage.to != kDistantFuture, outage.to));
            });
  out.field("incidents", node.incidents.incidents, describe_incident);
}

void describe_cluster_failures(json::Object& out, const ClusterFailures& cluster) {
  out.name("ClusterFailures");
  out.field("cluster", cluster.cluster);
  out.field("nodes", cluster.nodes);
  out.field("nodes_down", cluster.nodes_out, "Broken or drained now");
  out.field("failures", cluster.failures);
  out.field("node_days", cluster.node_days);
  describe_node_failure_rate(out,
                             {cluster.failures, cluster.lacks_sound_nodes ? 0 : cluster.node_days});
  out.field("lacks_sound_nodes", cluster.lacks_sound_nodes, kAboutLacksSoundNodes);
  out.field("lemons", cluster.lemons.size());
  out.field("hostlist", json::or_null(reliability::to_hostlist(cluster.lemons)),
            "The lemons, as a Slurm hostlist");
}

void describe_nodes(json::Object& out, const NodesAnswer& answer) {
  describe_dateline(out, answer.when);
  out.field_if_present("clusters", answer.clusters, describe_cluster_failures,
                       "Left out if `node` is given");
  out.field("count", answer.count, "Of `nodes`, before `limit` and `offset`");
  out.field("nodes", answer.nodes, [&](json::Object& row, const NodeDetail& node) {
    row.name("Node");
    describe_assessment(row, node.assessment);
    row.omitted_unless(!answer.clusters, [&](json::Object& same) { describe_history(same, node); });
  });
}

std::string failure_rate_lines(const Json& cluster) {
  const Json& rate = cluster.at("failures_per_1000_node_days");
  const std::string rate_phrase = figure(rate, "/value")
                                      ? fmt::format(", or {} per 1,000 node-days ({})",
                                                    number_at(rate, "/value"), interval_of(rate))
                                      : "";
  std::string lines =
      fmt::format("{}: {}, {} down; {}{}\n", printable(text(cluster.at("cluster"))),
                  count_of(count(cluster, "/nodes"), "node"), number_at(cluster, "/nodes_down"),
                  count_of(count(cluster, "/failures"), "failure"), rate_phrase);
  if (count(cluster, "/lemons") > 0) {
    lines += fmt::format("  {}: {}\n", count_of(count(cluster, "/lemons"), "lemon"),
                         printable(text(cluster.at("hostlist"))));
  }
  if (cluster.at("lacks_sound_nodes").get<bool>()) {
    lines += "  Only nodes that failed are known, so the rate is not: configure its gpus\n";
  }
  return lines;
}

std::string ranking_tables(const Json& ranking) {
  std::string clusters;
  for (const Json& cluster : ranking.at("clusters")) {
    clusters += failure_rate_lines(cluster);
  }
  const std::string nodes = titled_table(
      "Nodes, worst first",
      {"lllrrrrrrll",
       {"cluster", "node", "now", "failures", "expected", "P(lemon)", "warnings", "job deaths",
        "GPU-hours", "causes", "action"}},
      ranking.at("nodes"), [](const Json& node) {
        return Cells{text(node.at("cluster")),
                     text(node.at("node")),
                     node.at("down").get<bool>() ? "down" : "up",
                     number_at(node, "/failures"),
                     fmt::format("{:.2f}", figure(node, "/expected_failures").value_or(0)),
                     percent(figure(node, "/lemon_probability")),
                     number_at(node, "/warnings"),
                     number_at(node, "/job_deaths/count"),
                     cost_cell(node),
                     ranked_counts(node.at("failures_by_cause")),
                     node.at("advice").is_null() ? "" : text(node.at("advice"))};
      });
  return join_sections({dateline_of(ranking), clusters, nodes}, "No node is known yet.");
}

/// Faults, repairs and changes of state, newest first.
std::string timeline_table(const Json& node) {
  std::vector<std::pair<std::string, Cells>> rows;
  const auto add = [&](const Json& item, const std::string& what, const Json& gpu,
                       const std::string& detail) {
    rows.emplace_back(text(item.at("time")),
                      Cells{minute_of(item.at("time")), what, text(gpu), detail});
  };
  for (const Json& status : node.at("states")) {
    std::string detail = status.at("reason").is_null() ? "" : text(status.at("reason"));
    for (const std::string version : {"driver", "firmware"}) {
      if (!status.at(version).is_null()) {
        detail +=
            fmt::format("{}{} {}", detail.empty() ? "" : "; ", version, text(status[version]));
      }
    }
    if (!status.at("state").is_null()) {
      add(status, text(status.at("state")), nullptr, detail);
    }
  }
  for (const Json& repair : node.at("repairs")) {
    add(repair, "repaired", repair.at("gpu"),
        repair.value("check", Json()).is_null() ? "" : text(repair.at("check")));
  }
  for (const Json& fault : node.at("faults")) {
    add(fault, text(fault.at("severity")) + ": " + fault_name(fault, text(fault.at("category"))),
        fault.at("gpu"), text(fault.at("message")));
  }
  std::ranges::stable_sort(rows, std::greater{}, [](const auto& row) { return row.first; });
  Table table("llll", {"time", "event", "GPU", ""});
  for (auto& [time, cells] : rows) {
    table.add(std::move(cells));
  }
  return rows.empty() ? "" : "History\n" + table.to_string();
}

std::string history_tables(const Json& document) {
  std::vector<std::string> sections{dateline_of(document)};
  for (const Json& node : document.at("nodes")) {
    Table facts("ll", {});
    facts.add({"Now", node.at("down").get<bool>() ? "down" : "up"});
    facts.add({"Evidence", text(node.at("evidence"))});
    for (const auto& [label, key] :
         {std::pair{"Action", "advice"}, {"Hardware", "hardware"}, {"Rack", "rack"}}) {
      if (!node.at(key).is_null()) {
        facts.add({label, text(node.at(key))});
      }
    }
    sections.push_back(printable(text(node.at("node")) + " in " + text(node.at("cluster"))) + '\n' +
                       facts.to_string());
    sections.push_back(incident_table("Incidents that began on it", node.at("incidents")));
    sections.push_back(timeline_table(node));
  }
  return join_sections(sections, "");
}

std::string nodes_page(const Json& document) {
  return document.contains("clusters") ? ranking_tables(document) : history_tables(document);
}

}  // namespace

Question nodes_question() {
  return {.name = "list_nodes",
          .path = "/v1/nodes",
          .command = "nodes",
          .summary = "Rank the nodes that fail too often, by default over 90 days",
          .parameters = {kOnlyCluster, kFrom, kTo, kNode, kLimit, kListOffset},
          .answer = {answer_nodes, describe_nodes},
          .tables = drawn_by<nodes_page>,
          .csv_table = "nodes"};
}

}  // namespace fleetpulse::answers
