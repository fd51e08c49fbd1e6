#include "daemon/render/json.h"
#include "daemon/render/json_values.h"
#include "daemon/render/power_report.h"
#include "daemon/render/reliability_parts.h"
#include "models/reliability/mtbi.h"

namespace fleetpulse::render {
namespace {

using goodput::to_gpu_hours;

void add_reliability(const goodput::Totals& totals, Json& object) {
  const double gpu_hours = to_gpu_hours(totals.allocated);
  const auto add_scope = [&](const char* scope, std::int64_t interruptions) {
    object["mtbi_gpu_hours"][scope] = mtbi_estimate(gpu_hours, interruptions);
    object["interruptions_per_8k_gpu_day"][scope] =
        or_null(reliability::interruptions_per_8k_gpu_day(gpu_hours, interruptions));
  };
  add_scope("all", totals.interruptions());
  add_scope("infrastructure", totals.infrastructure_interruptions);
}

Json faults_of(const reliability::FaultSummary& faults) {
  return {{"count", faults.count()},
          {"by_category", nonzero_counts(faults.by_category)},
          {"repairs", faults.repairs},
          {"mttr_hours", or_null(faults.mttr_hours())},
          {"nodes_down", faults.nodes_down}};
}

void add_figures(const query::Figures& figures, std::optional<Time> as_of, Json& object) {
  // An ordered object copies all that it holds each time it grows.
  object.get_ref<Json::object_t&>().reserve(24);
  object["from"] = as_of ? Json(format_time(figures.range.from)) : Json();
  object["to"] = as_of ? Json(format_time(figures.range.to)) : Json();
  object["as_of"] = or_null(as_of);
  object["attempts"] = figures.totals.attempts;
  object["attempts_without_gpus"] = figures.totals.attempts_without_gpus;
  add_ledger(figures.totals, object);
  add_reliability(figures.totals, object);
  object["faults"] = figures.faults ? faults_of(*figures.faults) : Json();
  object["power"] = array_of(figures.power, power_entry);
}

}  // namespace

void add_ledger(const goodput::Totals& totals, Json& object) {
  Json gpu_hours{{"allocated", to_gpu_hours(totals.allocated)}};
  for (const goodput::Bucket bucket : all_values<goodput::Bucket>()) {
    gpu_hours[std::string(name_of(bucket))] = to_gpu_hours(totals.buckets[bucket]);
  }
  gpu_hours["queued"] = to_gpu_hours(totals.queued);
  object["gpu_hours"] = std::move(gpu_hours);
  object["goodput"] = or_null(totals.goodput());
  object["goodput_coverage"] = or_null(totals.coverage());
  object["goodput_estimated"] = or_null(totals.estimated_goodput());
  object["interruptions"] = {{"all", totals.interruptions()},
                             {"infrastructure", totals.infrastructure_interruptions},
                             {"local", totals.local_interruptions},
                             {"planned", totals.planned_stops},
                             {"by_cause", nonzero_counts(totals.interruptions_by_cause)}};
}

std::string report_json(const query::Report& report, std::optional<query::GroupBy> by,
                        std::span<const std::string> notes,
                        const std::optional<std::string>& next) {
  Json object = Json::object();
  add_figures(report.figures, report.as_of, object);
  object["incidents"] = incidents_entry(report.incidents);
  object["clusters_without_fault_feed"] = report.clusters_without_fault_feed;
  object["notes"] = array_of(notes, std::identity{});
  if (by) {
    object["by"] = name_of(*by);
    object["groups"] = array_of(report.groups, [&](const query::Group& group) {
      Json entry{{"key", or_null(group.key)}};
      if (group.cluster) {
        entry["cluster"] = *group.cluster;
      }
      add_figures(group.figures, report.as_of, entry);
      return entry;
    });
    object["next"] = or_null(next);
  }
  return to_line(object);
}

}  // namespace fleetpulse::render
