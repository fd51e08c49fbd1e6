#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "answers/activity/descriptions.h"
#include "answers/cells.h"
#include "answers/power/descriptions.h"
#include "answers/reliability/descriptions.h"
#include "answers/tables.h"
#include "answers/text.h"
#include "models/goodput/totals.h"

namespace fleetpulse::answers {
namespace {

constexpr double kFullCoverage = 0.9995;  // Shown as 100.0%.
constexpr int kBarColumns = 30;
/// With no steps, an estimate needs this coverage, since it takes the rest as useful. The page
/// has the same rule.
constexpr double kLeastSampledForEstimate = 0.9;

std::string what_samples_lack(const Json& report, double sampled) {
  const std::string remedy =
      report.at("unattributed").is_null() ? "" : ": send gpu_indices or a job label";
  if (sampled > 0) {
    return fmt::format("only {} of GPU time has samples{}", percent(sampled), remedy);
  }
  if (figure(report, "/energy_kwh")) {
    return "the jobs' samples have no utilisation";
  }
  if (!remedy.empty()) {
    return "no sample could be tied to a job" + remedy;
  }
  return report.at("unheld").is_null()
             ? "no GPU was sampled"
             : "no sample is of a node that a job lists: send nodes or a job label";
}

void add_goodput_headlines(const Json& report, Table& table) {
  const double coverage = figure(report, "/goodput_coverage").value_or(0);
  const auto goodput = figure(report, "/goodput");
  if (coverage >= kFullCoverage) {
    table.add({"Goodput", percent(goodput)});
    return;
  }
  const double sampled = figure(report, "/activity/coverage").value_or(0);
  if (!goodput && sampled < kLeastSampledForEstimate) {
    table.add({"Goodput", "not measured, since no job reported progress and " +
                              what_samples_lack(report, sampled)});
    return;
  }
  table.add({"Goodput", goodput ? fmt::format("{}, over the {} of GPU time that reported progress",
                                              percent(goodput), percent(coverage))
                                : "not measured, since no job reported progress"});
  table.add({"Estimated goodput",
             percent(figure(report, "/goodput_estimated")) +
                 ", assuming startup and checkpoint costs where unreported" +
                 (sampled > 0 ? fmt::format(", less idle and hung time in the {} that was sampled",
                                            percent(sampled))
                              : "")});
}

std::string mtbi_with_interval(const Json& mtbi) {
  if (figure(mtbi, "/value")) {
    return fmt::format("{} GPU-hours (95% interval {} to {})", number_at(mtbi, "/value"),
                       number_at(mtbi, "/low"), number_at(mtbi, "/high"));
  }
  return fmt::format("over {} GPU-hours, with no interruption seen", number_at(mtbi, "/low"));
}

std::string headlines(const Json& report) {
  Table table("ll", {});
  if (figure(report, "/gpu_hours/allocated") > 0) {
    add_goodput_headlines(report, table);
    table.add({"Infrastructure MTBI",
               mtbi_with_interval(report.at("mtbi_gpu_hours").at("infrastructure"))});
  }
  add_activity_rows(report, table);
  for (const Json& power : report.at("power")) {
    table.add({"Stranded power", power_headline(power)});
  }
  return table.to_string();
}

std::string bar(double share) {
  std::string drawn;
  for (auto left = std::lround(share * kBarColumns); left > 0; --left) {
    drawn += "█";
  }
  return drawn;
}

std::string hours_title(const Json& report) {
  return fmt::format("Where {} GPU-hours went, in {}", number_at(report, "/gpu_hours/allocated"),
                     count_of(count(report, "/attempts"), "attempt"));
}

/// With only a scheduler's records all time is `unreported`, so the job mix is shown in place of
/// the buckets.
bool has_only_job_mix(const Json& report) {
  return report.contains("job_mix") && figure(report, "/goodput_coverage") == 0.;
}

std::string mix_table(const Json& report, const std::string& title, const std::string& key) {
  const double allocated = figure(report, "/gpu_hours/allocated").value_or(0);
  return titled_table(title, {"lrrrrrl", {key, "attempts", "wait P50", "P90", "GPU-hours", "", ""}},
                      report.at("job_mix").at("by_" + key), [&](const Json& row) {
                        const double gpu_hours = figure(row, "/allocated_gpu_hours").value_or(0);
                        const double share = allocated > 0 ? gpu_hours / allocated : 0;
                        const bool has_started = row.at("key") != "never_started";
                        return std::vector{
                            text(row.at("key")),
                            number_at(row, has_started ? "/attempts" : "/waits/jobs"),
                            duration_at(row, "/waits/p50_s"),
                            duration_at(row, "/waits/p90_s"),
                            number(gpu_hours),
                            percent(share),
                            bar(share)};
                      });
}

std::string mix_sections(const Json& report) {
  if (!report.contains("job_mix") || report.at("job_mix").at("by_state").empty()) {
    return "";
  }
  std::string by_state = mix_table(
      report, has_only_job_mix(report) ? hours_title(report) : "How attempts ended", "state");
  if (const auto queued = figure(report, "/gpu_hours/queued");
      queued > 0 && has_only_job_mix(report)) {
    by_state += fmt::format("  Jobs also waited for {} GPU-hours\n", number(queued));
  }
  return join_sections({by_state, mix_table(report, "How large they were, in GPUs", "size")}, "");
}

std::string hours_section(const Json& report) {
  const double allocated = figure(report, "/gpu_hours/allocated").value_or(0);
  if (allocated <= 0 || has_only_job_mix(report)) {
    return "";
  }
  std::vector<std::pair<double, std::string>> buckets;
  buckets.reserve(kCount<goodput::Bucket>);
  for (const std::string_view bucket : kNames<goodput::Bucket>) {
    buckets.emplace_back(figure(report, fmt::format("/gpu_hours/{}", bucket)).value_or(0), bucket);
  }
  std::ranges::sort(buckets, std::greater{});
  Table table("lrrl", {});
  for (const auto& [gpu_hours, bucket] : buckets) {
    if (gpu_hours > 0) {
      const double share = gpu_hours / allocated;
      table.add({bucket, number(gpu_hours), percent(share), bar(share)});
    }
  }
  if (const auto queued = figure(report, "/gpu_hours/queued"); queued > 0) {
    table.add({"queued", number(queued), "", "waited for, and not part of the total"});
  }
  return hours_title(report) + '\n' + table.to_string();
}

std::string interruptions_section(const Json& report) {
  const Json& counts = report.at("interruptions");
  if (count(counts, "/all") + count(counts, "/planned") == 0) {
    return "";
  }
  Table table("lrrrl", {"", "count", "per 8k GPU-day", "MTBI, GPU-hours", "95% interval"});
  for (const std::string scope : {"infrastructure", "all"}) {
    const Json& mtbi = report.at("mtbi_gpu_hours").at(scope);
    table.add({scope, number_at(counts, "/" + scope),
               number_at(report, "/interruptions_per_8k_gpu_day/" + scope),
               number_at(mtbi, "/value"), interval_of(mtbi)});
  }
  std::string section = "Interruptions\n" + table.to_string();
  if (!counts.at("by_cause").empty()) {
    section += fmt::format("  By cause: {}\n", printable(ranked_counts(counts.at("by_cause"))));
  }
  if (count(counts, "/local") + count(counts, "/planned") > 0) {
    section += fmt::format("  Recovered locally: {}. Planned stops, not counted: {}\n",
                           number_at(counts, "/local"), number_at(counts, "/planned"));
  }
  return section;
}

std::string faults_section(const Json& faults) {
  if (faults.is_null() ||
      count(faults, "/count") + count(faults, "/repairs") + count(faults, "/nodes_down") == 0) {
    return "";
  }
  std::string section = fmt::format("Faults\n  {}, {}", count_of(count(faults, "/count"), "fault"),
                                    count_of(count(faults, "/repairs"), "repair"));
  if (const auto mttr = figure(faults, "/mttr_hours")) {
    section += fmt::format(" (MTTR {})", hours(mttr));
  }
  section += fmt::format(", {} down at the end\n", count_of(count(faults, "/nodes_down"), "node"));
  if (!faults.at("by_category").empty()) {
    section +=
        fmt::format("  By category: {}\n", printable(ranked_counts(faults.at("by_category"))));
  }
  return section;
}

std::string group_name(const Json& group, std::string_view by) {
  if (group.at("key").is_null()) {
    return "(none)";
  }
  const std::string key = text(group.at("key"));
  if (by == "day") {
    return key.substr(0, 10);
  }
  if (by == "hour") {
    // The offset tells apart the two hours that a clock change gives one name.
    return minute_of(group.at("key")) + (key.ends_with('Z') ? "" : " " + key.substr(19));
  }
  return group.contains("cluster") ? text(group.at("cluster")) + "/" + key : key;
}

std::optional<double> total_stranded_watts(const Json& group) {
  std::optional<double> total;
  for (const Json& power : group.at("power")) {
    if (const auto stranded = figure(power, "/stranded_watts")) {
      total = total.value_or(0) + *stranded;
    }
  }
  return total;
}

std::string groups_section(const Json& report) {
  if (!report.contains("groups") || report.at("groups").empty()) {
    return "";
  }
  const std::string by = text(report.at("by"));
  std::vector<std::string> header{by,         "attempts",      "GPU-hours", "goodput",
                                  "reported", "interruptions", "infra",     "infra MTBI"};
  const bool is_by_place_or_time = !report.at("groups").back().at("faults").is_null();
  const bool has_samples =
      figure(report, "/activity/coverage") > 0 || figure(report, "/energy/coverage") > 0;
  if (has_samples) {
    header.insert(header.end(), {"mean util", "idle", "kWh"});
  }
  if (is_by_place_or_time) {
    header.insert(header.end(), {"faults", "stranded"});
  }
  Table table("l" + std::string(header.size() - 1, 'r'), header);
  for (const Json& group : report.at("groups")) {
    const Json& faults = group.at("faults");
    std::vector row{group_name(group, by),
                    number_at(group, "/attempts"),
                    number_at(group, "/gpu_hours/allocated"),
                    percent(figure(group, "/goodput")),
                    percent(figure(group, "/goodput_coverage")),
                    number_at(group, "/interruptions/all"),
                    number_at(group, "/interruptions/infrastructure"),
                    number_at(group, "/mtbi_gpu_hours/infrastructure/value")};
    if (has_samples) {
      row.insert(row.end(),
                 {percent(figure(group, "/activity/mean_util")),
                  number_at(group, "/activity/idle_gpu_hours"), number_at(group, "/energy_kwh")});
    }
    row.insert(row.end(), {number(faults.is_null() ? std::nullopt : figure(faults, "/count")),
                           watts(total_stranded_watts(group))});
    table.add(std::move(row));
  }
  return fmt::format("By {}\n{}", printable(by), table.to_string());
}

std::string notes_section(const Json& report) {
  std::vector<std::string> notes = report.at("notes");
  if (const std::vector<std::string> clusters = report.at("clusters_without_fault_feed");
      !clusters.empty()) {
    notes.push_back(
        fmt::format("{} {} no fault feed, so only node_fail ends count as infrastructure there",
                    clusters_named(clusters), clusters.size() == 1 ? "has" : "have"));
  }
  if (const std::int64_t without = count(report, "/attempts_without_gpus"); without > 0) {
    notes.push_back(fmt::format("left out: {} that named no GPUs", count_of(without, "attempt")));
  }
  return note_lines(notes);
}

std::string tables_of(const Json& report) {
  std::vector<std::string> sections{
      headlines(report),
      hours_section(report),
      mix_sections(report),
      interruptions_section(report),
      report.at("incidents").is_null() ? "" : incidents_sections(report.at("incidents")),
      faults_section(report.at("faults"))};
  for (const Json& power : report.at("power")) {
    sections.push_back(power_section(power));
  }
  sections.push_back(groups_section(report));
  sections.push_back(notes_section(report));
  return join_sections({dateline_of(report),
                        join_sections(sections, "Nothing ran, broke or drew power in this range.")},
                       "");
}

}  // namespace

std::string report_tables(std::string_view report_json) {
  return read_document(report_json, tables_of);
}

}  // namespace fleetpulse::answers
