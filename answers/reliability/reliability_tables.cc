#include "answers/cells.h"
#include "answers/reliability/reliability_parts.h"

namespace fleetpulse::answers {
namespace {

using Cells = std::vector<std::string>;

/// The dateline over the sections, or over the line `if_none`.
std::string page(const Json& document, const std::vector<std::string>& sections,
                 std::string_view if_none) {
  return join_sections({dateline_of(document), join_sections(sections, if_none)}, "");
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
  return page(document, sections, "Nothing ran or broke in this range.");
}

std::string stragglers_page(const Json& document) {
  const std::string title = fmt::format(
      "{} hung and {} slow, burning {} GPU-hours an hour", number_at(document, "/hung/jobs"),
      number_at(document, "/slow/jobs"),
      number(*figure(document, "/hung/burning_gpus") + *figure(document, "/slow/burning_gpus")));
  const Table table("lllrrllrrr", {"cluster", "job", "trouble", "GPUs", "speed", "against",
                                   "last progress", "GPUs burning", "GPU-hours", "cost an hour"});
  const auto row = [](const Json& job) {
    return Cells{text(job.at("cluster")),
                 text(job.at("job")),
                 text(job.at("trouble")),
                 number_at(job, "/gpus"),
                 percent(figure(job, "/speed_ratio")),
                 text(job.at("basis")),
                 minute_of(job.at("last_progress")),
                 number_at(job, "/burning_gpus"),
                 number_at(job, "/burned_gpu_hours"),
                 number_at(job, "/money_per_hour")};
  };
  return page(document, {titled_table(title, table, document.at("jobs"), row)},
              "No running job is hung or slow.");
}

/// `name`, the GPUs in each use, then `rest`.
Cells gpu_row(const Json& name, const Json& item, const Cells& rest) {
  Cells cells{text(name)};
  for (const std::string_view use : kNames<GpuUse>) {
    cells.push_back(number_at(item, fmt::format("/gpus/{}", use)));
  }
  cells.insert(cells.end(), rest.begin(), rest.end());
  return cells;
}

std::string capacity_page(const Json& document) {
  std::vector<std::string> sections{titled_table(
      "GPUs",
      {"lrrrrrrrr",
       {"cluster", "allocated", "idle", "spare", "down", "domains", "out of spares", "no slice",
        "spare racks"}},
      document.at("clusters"), [](const Json& each) {
        return gpu_row(each.at("cluster"), each,
                       {number_at(each, "/domain_count"), number_at(each, "/exhausted_domains"),
                        number_at(each, "/broken_domains"), number_at(each, "/spare_racks")});
      })};
  for (const Json& cluster : document.at("clusters")) {
    sections.push_back(titled_table(
        "Domains in " + text(cluster.at("cluster")) + ", fewest spares first",
        {"lrrrrrl", {"rack", "allocated", "idle", "spare", "down", "spares left", "nodes down"}},
        cluster.at("domains"), [](const Json& each) {
          const bool is_whole = each.at("can_form_slice").get<bool>();
          return gpu_row(each.at("rack"), each,
                         {is_whole ? number_at(each, "/spare_gpus_left") : "no slice",
                          text(each.at("nodes_down"))});
        }));
  }
  return page(document, sections,
              "No cluster's GPUs are known: send node.state events, or configure a rack file.");
}

std::string maintenance_page(const Json& document) {
  const Table table("lllrrrrr",
                    {"cluster", "kind", "pod", "count", "P50", "P90", "longest", "GPU-hours"});
  const auto row = [](const Json& each) {
    return Cells{text(each.at("cluster")),
                 text(each.at("kind")),
                 each.at("pod").is_null() ? "all" : text(each.at("pod")),
                 number_at(each, "/count"),
                 duration_at(each, "/p50_s"),
                 duration_at(each, "/p90_s"),
                 duration_at(each, "/max_s"),
                 number_at(each, "/gpu_hours")};
  };
  return page(document,
              {titled_table("Maintenance by kind", table, document.at("by_kind"), row),
               titled_table("By pod, slowest first", table, document.at("by_pod"), row)},
              "No maintenance was reported in this range.");
}

std::string geometry_section(const Json& plan) {
  if (plan.at("racks").is_null()) {
    return "";
  }
  Table table("lrl", {});
  table.add(
      {"Racks", number_at(plan, "/racks"), number_at(plan, "/spare_racks") + " of them spare"});
  table.add({"GPUs provisioned", number_at(plan, "/provisioned_gpus")});
  table.add({"Outside the job", number_at(plan, "/outside_gpus"),
             fmt::format("{} of those provisioned ({} from geometry alone), {} of those active",
                         percent(figure(plan, "/overhead_of_provisioned")),
                         percent(figure(plan, "/geometry_overhead")),
                         percent(figure(plan, "/overhead_of_active")))});
  return fmt::format("{} GPUs in slices of {} of {}\n{}", number_at(plan, "/gpus"),
                     number_at(plan, "/slice_gpus"), number_at(plan, "/domain_gpus"),
                     table.to_string());
}

std::string observed_section(const Json& plan) {
  const Json& seen = plan.at("observed");
  if (seen.is_null()) {
    return "";
  }
  Table table("lrl", {});
  table.add({"Nodes down at once", number_at(seen, "/mean_nodes_down"),
             "on average, and at most " + number_at(seen, "/max_nodes_down")});
  table.add({"Spare nodes needed", number_at(seen, "/spare_nodes"),
             fmt::format("to cover them {:g}% of the time; independent failures would need {}",
                         100 * figure(plan, "/confidence").value_or(0),
                         number_at(seen, "/spare_nodes_if_independent"))});
  return fmt::format("{} of {}, {} to {} UTC\n{}", count_of(count(seen, "/outages"), "outage"),
                     count_of(count(seen, "/nodes"), "node"), printable(minute_of(seen.at("from"))),
                     printable(minute_of(seen.at("to"))), table.to_string());
}

std::string spare_plan_page(const Json& plan) {
  const std::string choices = titled_table(
      figure(plan, "/expected_goodput") ? "Choices, best first"
                                        : "Choices, best first, taking a whole job's goodput as 1",
      {"rrrrrrl",
       {"slice", "racks", "spare", "GPUs bought", "job is whole", "goodput per GPU bought", ""}},
      plan.at("choices"), [](const Json& each) {
        const bool is_enough = each.at("enough").get<bool>();
        return Cells{number_at(each, "/slice_gpus"),
                     number_at(each, "/racks"),
                     number_at(each, "/spare_racks"),
                     number_at(each, "/provisioned_gpus"),
                     fmt::format("{:.2f}%", 100 * figure(each, "/chance_whole").value_or(0)),
                     percent(figure(each, "/goodput_per_gpu_bought")),
                     std::string(is_enough ? "enough" : "too few") +
                         (each.at("asked").get<bool>() ? ", as asked" : "")};
      });
  return join_sections(
      {geometry_section(plan), observed_section(plan), choices, note_lines(plan.at("notes"))}, "");
}

std::string checkpoint_plan_page(const Json& plan) {
  Table table("ll", {});
  if (figure(plan, "/interval_s")) {
    table.add({"Checkpoint every", fmt::format("{} ({} s)", duration_at(plan, "/interval_s"),
                                               number_at(plan, "/interval_s"))});
    table.add({"Expected goodput", percent(figure(plan, "/expected_goodput"))});
    if (const auto current = figure(plan, "/current_goodput")) {
      table.add({"Every " + duration_at(plan, "/current_interval_s"), percent(current)});
    }
    table.add({"Given", fmt::format("a failure every {}, {} to write and {} to restart",
                                    duration_at(plan, "/mtbf_s"), duration_at(plan, "/write_s"),
                                    duration_at(plan, "/restart_s"))});
  }
  const std::string jobs = titled_table(
      "Running jobs, by what a better interval would save",
      {"llrrrrrr",
       {"cluster", "job", "GPUs", "fails every", "write", "interval", "best", "GPU-hours a day"}},
      plan.at("jobs"), [](const Json& job) {
        return Cells{text(job.at("cluster")),         text(job.at("job")),
                     number_at(job, "/gpus"),         duration_at(job, "/mtbf_s"),
                     duration_at(job, "/write_s"),    duration_at(job, "/current_interval_s"),
                     duration_at(job, "/interval_s"), number_at(job, "/saving_gpu_hours_per_day")};
      });
  return join_sections({table.to_string(), jobs, note_lines(plan.at("notes"))},
                       "No running job has reported two checkpoints. Give --gpus to plan for one.");
}

}  // namespace

std::string mtbi_tables(std::string_view json) {
  return read_document(json, mtbi_page);
}

std::string stragglers_tables(std::string_view json) {
  return read_document(json, stragglers_page);
}

std::string capacity_tables(std::string_view json) {
  return read_document(json, capacity_page);
}

std::string maintenance_tables(std::string_view json) {
  return read_document(json, maintenance_page);
}

std::string spare_plan_tables(std::string_view json) {
  return read_document(json, spare_plan_page);
}

std::string checkpoint_plan_tables(std::string_view json) {
  return read_document(json, checkpoint_plan_page);
}

}  // namespace fleetpulse::answers
