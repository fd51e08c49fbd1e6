#include <algorithm>
#include <functional>

#include "answers/json.h"
#include "answers/json_values.h"
#include "answers/power/power_report.h"
#include "answers/reliability/reliability_parts.h"
#include "models/reliability/goodput_forecast.h"
#include "models/reliability/mtbi.h"

namespace fleetpulse::answers {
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

void add_figures(const Figures& figures, std::optional<Time> as_of, Json& object) {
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

Json job_mix_entry(const JobMix& mix) {
  const auto row_entry = [](const std::string& key, const MixRow& row) {
    return Json{{"key", key},
                {"attempts", row.attempts},
                {"allocated_gpu_hours", to_gpu_hours(row.allocated)},
                {"waits", wait_entry(row.waits_s)}};
  };
  std::vector<Json> by_state;
  by_state.reserve(mix.by_state.size());
  for (const auto& [state, row] : mix.by_state) {
    by_state.push_back(row_entry(state, row));
  }
  std::ranges::stable_sort(by_state, std::greater{}, [](const Json& row) {
    return *number_in(row.at("allocated_gpu_hours"));
  });
  return {{"by_state", by_state}, {"by_size", array_of(mix.by_size, [&](const auto& size) {
                                     return row_entry(reliability::size_band_name(size.first),
                                                      size.second);
                                   })}};
}

/// The waits of the row that has `key`.
Json waits_in(const Json& rows, const Json& key) {
  const auto row =
      std::ranges::find_if(rows, [&](const Json& each) { return each.at("key") == key; });
  return row == rows.end() ? wait_entry({}) : row->at("waits");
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

std::string report_json(const Report& report, std::optional<GroupBy> by,
                        std::span<const std::string> notes,
                        const std::optional<std::string>& next) {
  Json object = Json::object();
  add_figures(report.figures, report.as_of, object);
  object["incidents"] = incidents_entry(report.incidents);
  object["clusters_without_fault_feed"] = report.clusters_without_fault_feed;
  object["feed_outages"] = array_of(report.feed_outages, [](const FeedOutage& outage) {
    const bool is_over = outage.range.to != kDistantFuture;
    return Json{{"cluster", outage.cluster},
                {"from", format_time(outage.range.from)},
                {"to", is_over ? Json(format_time(outage.range.to)) : Json{}}};
  });
  object["notes"] = array_of(notes, std::identity{});
  if (report.job_mix) {
    object["job_mix"] = job_mix_entry(*report.job_mix);
  }
  if (by) {
    const std::string of_mix = "by_" + std::string{name_of(*by)};
    const Json mix_rows = object.value("job_mix", Json::object()).value(of_mix, Json());
    object["by"] = name_of(*by);
    object["groups"] = array_of(report.groups, [&](const Group& group) {
      Json entry{{"key", or_null(group.key)}};
      if (group.cluster) {
        entry["cluster"] = *group.cluster;
      }
      add_figures(group.figures, report.as_of, entry);
      if (!mix_rows.is_null()) {
        entry["waits"] = waits_in(mix_rows, entry.at("key"));
      }
      return entry;
    });
    object["next"] = or_null(next);
  }
  return to_line(object);
}

}  // namespace fleetpulse::answers
