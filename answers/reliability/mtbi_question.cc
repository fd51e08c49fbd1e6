#include <fmt/core.h>

#include "answers/expiry.h"
#include "answers/reliability/mtbi.h"
#include "answers/reliability/questions.h"

namespace fleetpulse::answers {
namespace {

using reliability::Breakdown;

struct MtbiAnswer {
  Dateline when;
  std::vector<ClusterMtbi> clusters;
  std::vector<std::string> notes;
};

MtbiAnswer answer_mtbi(const Asking& asking) {
  const Selection selection{known_cluster(asking), range_of_totals(asking)};
  MtbiAnswer answer{dateline(asking, selection.range), mtbi_by_cluster(asking.snapshot, selection)};
  if (const Time before = expired_before(asking.snapshot, selection.cluster);
      selection.range.from < before) {
    answer.notes.push_back(note_on_expiry(asking.snapshot, before,
                                          "node failures and recoveries are of the time since, and "
                                          "for drivers and firmware, begin there"));
  }
  return answer;
}

/// A describing function for the rows of `cluster`.
auto mtbi_row_describer(const ClusterMtbi& cluster, bool has_target) {
  return [&cluster, has_target](json::Object& out, const reliability::MtbiRow& row) {
    const reliability::Mtbi mtbi = reliability::mtbi(row.gpu_hours, row.interruptions);
    out.name("MtbiRow");
    out.field("key", json::or_null(row.key));
    out.field("gpu_hours", row.gpu_hours);
    out.field("interruptions", row.interruptions, "Infrastructure only, except in `by_cause`");
    out.field("mtbi_gpu_hours", mtbi, describe_mtbi);
    out.field(
        "target",
        has_target ? reliability::against_target(mtbi, cluster.target_gpu_hours) : std::nullopt,
        "`unclear` while the 95% interval holds the target");
    out.null_unless(row.failures.exposure > 0, [&](json::Object& same) {
      same.field("failures", row.failures.count, "Of nodes");
      same.field("node_days", row.failures.exposure);
    });
    describe_node_failure_rate(out,
                               cluster.lacks_sound_nodes ? reliability::Tally{} : row.failures);
  };
}

void describe_incident_tally(json::Object& out, const reliability::Tally& tally) {
  out.field("incidents", tally.count);
  out.field("gpu_hours", tally.exposure);
}

void describe_rate_change(json::Object& out, const WindowChange& window) {
  const reliability::RateChange& change = window.change;
  out.name("RateChange");
  out.field("window", window.window, "`24h` or `7d`");
  out.field("signal", change.signal,
            "`steady` unless the rates differ by a factor of 1.5, with p under 0.001");
  out.field("rate_ratio", change.ratio, "Incidents per GPU-hour, over those of the baseline");
  out.field("p_value", change.p_value, "Two-sided, for the hypothesis that the rate is the same");
  out.field("recent", change.recent, describe_incident_tally);
  out.field("baseline", change.baseline, describe_incident_tally, "The 28 days before the window");
}

void describe_recovery(json::Object& out, const reliability::RecoveryFigures& figures) {
  out.name("Recovery");
  out.field("interruptions", figures.interruptions);
  out.field("cost_gpu_hours", figures.cost_gpu_hours);
  out.field("median_time_to_resume_s", figures.median_time_to_resume_s);
}

void describe_cluster_mtbi(json::Object& out, const ClusterMtbi& cluster) {
  out.name("ClusterMtbi");
  out.field("cluster", cluster.breakdown.total.key);
  out.field("target_gpu_hours", cluster.target_gpu_hours);
  out.field("has_fault_feed", cluster.has_fault_feed,
            "Without one, only `node_fail` counts as infrastructure");
  out.field("lacks_sound_nodes", cluster.lacks_sound_nodes, kAboutLacksSoundNodes);
  // Without a fault feed too few interruptions count as infrastructure to call a target met.
  out.field("total", cluster.breakdown.total, mtbi_row_describer(cluster, cluster.has_fault_feed));
  out.field("changes", cluster.changes, describe_rate_change,
            "Recent rates of incidents, against those before");
  out.object("recovery", [&](json::Object& recovery) {
    recovery.field("local", cluster.recoveries.local, describe_recovery,
                   "Interruptions through which the rest of the job trained on");
    recovery.field("checkpoint", cluster.recoveries.checkpoint, describe_recovery,
                   "Those after which the job had to start again");
    recovery.field(
        "saved_gpu_hours", cluster.recoveries.saved_gpu_hours,
        "What the local recoveries would have cost from a checkpoint, less what they did");
  });
  for (const Breakdown by : all_values<Breakdown>()) {
    out.field(fmt::format("by_{}", name_of(by)), cluster.breakdown.rows[by],
              mtbi_row_describer(cluster, cluster.has_fault_feed && by != Breakdown::kCause));
  }
}

void describe_mtbi_answer(json::Object& out, const MtbiAnswer& answer) {
  describe_dateline(out, answer.when);
  out.field("clusters", answer.clusters, describe_cluster_mtbi);
  out.field("notes", answer.notes, "Sentences for people");
}

Cells mtbi_row(const Json& row) {
  const Json& rate = row.at("failures_per_1000_node_days");
  return {row.at("key").is_null() ? "(unknown)" : text(row.at("key")),
          number_at(row, "/gpu_hours"),
          number_at(row, "/interruptions"),
          number_at(row, "/mtbi_gpu_hours/value"),
          interval_of(row.at("mtbi_gpu_hours")),
          text(row.at("target")),
          number_at(row, "/failures"),
          number_at(rate, "/value"),
          interval_of(rate)};
}

std::string mtbi_table(const std::string& title, const Json& rows) {
  return titled_table(title,
                      {"lrrrllrrl",
                       {"", "GPU-hours", "interruptions", "MTBI", "95% interval", "target",
                        "node failures", "per 1,000 node-days", "95% interval"}},
                      rows, mtbi_row);
}

std::string mtbi_remarks(const Json& cluster) {
  std::string lines;
  for (const Json& change : cluster.at("changes")) {
    if (figure(change, "/rate_ratio") || change.at("signal") == "worse") {
      lines +=
          fmt::format("  Last {}: {}, with {} at {} times the rate of the 28 days before\n",
                      printable(text(change.at("window"))), printable(text(change.at("signal"))),
                      count_of(count(change, "/recent/incidents"), "incident"),
                      number_at(change, "/rate_ratio"));
    }
  }
  for (const std::string kind : {"checkpoint", "local"}) {
    if (const Json& each = cluster.at("recovery").at(kind); count(each, "/interruptions") > 0) {
      lines += fmt::format("  Recovery, {}: {}, {} GPU-hours, resumed in a median of {}\n", kind,
                           count_of(count(each, "/interruptions"), "interruption"),
                           number_at(each, "/cost_gpu_hours"),
                           duration_at(each, "/median_time_to_resume_s"));
    }
  }
  if (const auto saved = figure(cluster, "/recovery/saved_gpu_hours")) {
    lines += fmt::format("  Local recovery saved about {} GPU-hours\n", number(saved));
  }
  if (!cluster.at("has_fault_feed").get<bool>()) {
    lines += "  It has no fault feed, so only node_fail ends count as infrastructure\n";
  }
  if (cluster.at("lacks_sound_nodes").get<bool>()) {
    lines += "  Only nodes that failed are known, so rates by node are not: configure its gpus\n";
  }
  return lines;
}

std::string mtbi_page(const Json& document) {
  std::vector<std::string> sections;
  for (const Json& cluster : document.at("clusters")) {
    const std::string name = text(cluster.at("cluster"));
    sections.push_back(
        mtbi_table(fmt::format("Infrastructure MTBI in {}, against a target of {} GPU-hours", name,
                               number_at(cluster, "/target_gpu_hours")),
                   Json::array({cluster.at("total")})) +
        mtbi_remarks(cluster));
    for (const std::string_view by : kNames<Breakdown>) {
      sections.push_back(mtbi_table(
          fmt::format("{} by {}{}", name, by, by == "cause" ? ", of all interruptions" : ""),
          cluster.at(fmt::format("by_{}", by))));
    }
  }
  sections.push_back(note_lines(document.at("notes")));
  return dated_page(document, sections, "Nothing ran or broke in this range.");
}

}  // namespace

Question mtbi_question() {
  return {.name = "get_mtbi",
          .path = "/v1/mtbi",
          .command = "mtbi",
          .summary = "Show MTBI by hardware, cause, job size, driver and firmware",
          .parameters = {kOnlyCluster, kFrom, kTo},
          .answer = {answer_mtbi, describe_mtbi_answer},
          .tables = drawn_by<mtbi_page>};
}

}  // namespace fleetpulse::answers
