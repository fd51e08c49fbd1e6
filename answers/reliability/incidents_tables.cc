#include "answers/cells.h"
#include "answers/reliability/reliability_parts.h"

namespace fleetpulse::answers {
namespace {

using Cells = std::vector<std::string>;

constexpr std::size_t kLongestHostlist = 32;

/// Marked where most of it is assumed rather than measured.
std::string gpu_hours_of(const Json& item) {
  const double gpu_hours = figure(item, "/cost/gpu_hours").value_or(0);
  return (figure(item, "/cost/estimated_gpu_hours") > gpu_hours / 2 ? "~" : "") + number(gpu_hours);
}

std::string fault_name(const Json& fault, const std::string& cause) {
  return fault.is_null() || fault.at("xid").is_null()
             ? cause
             : fmt::format("{} (Xid {})", cause, count(fault, "/xid"));
}

std::string place_of(const Json& incident) {
  if (incident.at("scope") == "rack") {
    return "rack " + text(incident.at("rack"));
  }
  const std::string nodes = text(incident.at("hostlist"));
  const std::size_t cut = nodes.rfind(',', kLongestHostlist);
  return nodes.size() > kLongestHostlist && cut != std::string::npos ? nodes.substr(0, cut) + ",…"
                                                                     : nodes;
}

/// An older daemon's answer has no `failure`.
std::string reason_of(const Json& incident) {
  const Json failure = incident.value("failure", Json());
  return failure.is_null() ? "" : text(failure.at("reason"));
}

std::string incident_table(const std::string& title, const Json& incidents) {
  return titled_table(title,
                      {"llllllrrrl",
                       {"time", "cluster", "cause", "where", "job", "recovery", "resumed in",
                        "GPU-hours", "cost", ""}},
                      incidents, [](const Json& each) {
                        const Json& job = each.at("jobs").at(0);
                        const std::int64_t others = count(each, "/interruptions") - 1;
                        return Cells{
                            minute_of(each.at("time")),
                            text(each.at("cluster")),
                            fault_name(each.at("fault"), text(each.at("cause"))),
                            place_of(each),
                            text(job.at("job")) + (others > 0 ? fmt::format(" +{}", others) : ""),
                            text(job.at("recovery")),
                            duration_at(each, "/time_to_resume_s"),
                            gpu_hours_of(each),
                            number_at(each, "/cost/money"),
                            reason_of(each)};
                      });
}

std::string cluster_lines(const Json& cluster) {
  const Json& rate = cluster.at("failures_per_1000_node_days");
  std::string lines = fmt::format(
      "{}: {}, {} down; {}, or {} per 1,000 node-days ({})\n",
      printable(text(cluster.at("cluster"))), count_of(count(cluster, "/nodes"), "node"),
      number_at(cluster, "/nodes_down"), count_of(count(cluster, "/failures"), "failure"),
      number_at(rate, "/value"), interval_of(rate));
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
    clusters += cluster_lines(cluster);
  }
  const std::string nodes = titled_table(
      "Nodes, worst first",
      {"lllrrrrrll",
       {"cluster", "node", "now", "failures", "expected", "P(lemon)", "job deaths", "GPU-hours",
        "causes", "action"}},
      ranking.at("nodes"), [](const Json& node) {
        return Cells{text(node.at("cluster")),
                     text(node.at("node")),
                     node.at("down").get<bool>() ? "down" : "up",
                     number_at(node, "/failures"),
                     fmt::format("{:.2f}", figure(node, "/expected_failures").value_or(0)),
                     percent(figure(node, "/lemon_probability")),
                     number_at(node, "/job_deaths/count"),
                     gpu_hours_of(node),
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

}  // namespace

std::string dateline_of(const Json& document) {
  if (document.at("as_of").is_null()) {
    return "";
  }
  const std::string as_of = minute_of(document.at("as_of"));
  return printable(document.contains("from")
                       ? fmt::format("{} to {} UTC, as of {}", minute_of(document.at("from")),
                                     minute_of(document.at("to")), as_of)
                       : fmt::format("As of {} UTC", as_of)) +
         '\n';
}

std::string incidents_sections(const Json& incidents) {
  if (count(incidents, "/count") == 0) {
    return "";
  }
  const double total = figure(incidents, "/cost/gpu_hours").value_or(0);
  std::string causes = titled_table(
      fmt::format("What {} cost, by cause", count_of(count(incidents, "/count"), "incident")),
      {"lrrrrr", {"cause", "incidents", "jobs stopped", "GPU-hours", "share", "cost"}},
      incidents.at("by_cause"), [&](const Json& each) {
        const double gpu_hours = figure(each, "/cost/gpu_hours").value_or(0);
        return Cells{text(each.at("cause")),
                     number_at(each, "/count"),
                     number_at(each, "/interruptions"),
                     gpu_hours_of(each),
                     percent(total > 0 ? std::optional{gpu_hours / total} : std::nullopt),
                     number_at(each, "/cost/money")};
      });
  if (const auto estimated = figure(incidents, "/cost/estimated_gpu_hours"); estimated > 0) {
    causes += fmt::format("  {} GPU-hours are estimated (~), for jobs that report no progress\n",
                          number(estimated));
  }
  if (const auto unpriced = figure(incidents, "/cost/unpriced_gpu_hours");
      unpriced > 0 && figure(incidents, "/cost/money")) {
    causes += fmt::format("  The cost leaves out {} GPU-hours with no price\n", number(unpriced));
  }
  return causes + '\n' + incident_table("Incidents", incidents.at("incidents"));
}

std::string incidents_tables(std::string_view json) {
  return read_document(json, [](const Json& document) {
    const std::string sections = incidents_sections(document);
    return join_sections({dateline_of(document), sections.empty() ? "No incidents.\n" : sections},
                         "");
  });
}

std::string nodes_tables(std::string_view json) {
  return read_document(json, [](const Json& document) {
    return document.contains("clusters") ? ranking_tables(document) : history_tables(document);
  });
}

}  // namespace fleetpulse::answers
