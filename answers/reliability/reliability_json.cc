#include "answers/reliability/reliability_parts.h"
#include "models/reliability/hostlist.h"
#include "models/reliability/mtbi.h"

namespace fleetpulse::answers {
namespace {

using reliability::CheckpointedJob;
using reliability::Geometry;

/// `unclear` while the 95% interval holds the target.
Json against_target(const MtbiRow& row, double target_gpu_hours) {
  const reliability::Mtbi mtbi = reliability::mtbi(row.gpu_hours, row.interruptions);
  if (!mtbi.low_gpu_hours) {
    return nullptr;
  }
  if (*mtbi.low_gpu_hours >= target_gpu_hours) {
    return "met";
  }
  return mtbi.high_gpu_hours && *mtbi.high_gpu_hours < target_gpu_hours ? "missed" : "unclear";
}

Json row_of(const MtbiRow& row, std::optional<double> target_gpu_hours, bool lacks_sound_nodes) {
  const bool has_nodes = row.failures.exposure > 0;
  return {{"key", or_null(row.key)},
          {"gpu_hours", row.gpu_hours},
          {"interruptions", row.interruptions},
          {"mtbi_gpu_hours", mtbi_estimate(row.gpu_hours, row.interruptions)},
          {"target", target_gpu_hours ? against_target(row, *target_gpu_hours) : Json()},
          {"failures", has_nodes ? Json(row.failures.count) : Json()},
          {"node_days", has_nodes ? Json(row.failures.exposure) : Json()},
          {"failures_per_1000_node_days",
           per_1000_node_days(lacks_sound_nodes ? reliability::Tally{} : row.failures)}};
}

Json change_of(const WindowChange& each) {
  const reliability::RateChange& change = each.change;
  const auto tally_of = [](reliability::Tally tally) {
    return Json{{"incidents", tally.count}, {"gpu_hours", tally.exposure}};
  };
  constexpr auto kSignals = names("better", "steady", "worse");
  return {{"window", each.window},
          {"signal", change.signal ? Json(kSignals.at(*change.signal + 1)) : Json()},
          {"rate_ratio", or_null(change.ratio)},
          {"p_value", or_null(change.p_value)},
          {"recent", tally_of(change.recent)},
          {"baseline", tally_of(change.baseline)}};
}

Json recovery_of(const RecoveryFigures& figures) {
  return {{"interruptions", figures.interruptions},
          {"cost_gpu_hours", figures.cost_gpu_hours},
          {"median_time_to_resume_s", or_null(figures.median_time_to_resume_s)}};
}

Json cluster_mtbi_of(const ClusterMtbi& cluster) {
  // Without a fault feed too few interruptions count as infrastructure to call a target met.
  const std::optional target =
      cluster.has_fault_feed ? std::optional{cluster.target_gpu_hours} : std::nullopt;
  Json entry{{"cluster", cluster.total.key},
             {"target_gpu_hours", cluster.target_gpu_hours},
             {"has_fault_feed", cluster.has_fault_feed},
             {"lacks_sound_nodes", cluster.lacks_sound_nodes},
             {"total", row_of(cluster.total, target, cluster.lacks_sound_nodes)},
             {"changes", array_of(cluster.changes, change_of)},
             {"recovery",
              {{"local", recovery_of(cluster.local)},
               {"checkpoint", recovery_of(cluster.checkpoint)},
               {"saved_gpu_hours", or_null(cluster.saved_gpu_hours)}}}};
  for (const Breakdown by : all_values<Breakdown>()) {
    entry["by_" + std::string(name_of(by))] =
        array_of(cluster.breakdowns[by], [&](const MtbiRow& row) {
          return row_of(row, by == Breakdown::kCause ? std::nullopt : target,
                        cluster.lacks_sound_nodes);
        });
  }
  return entry;
}

Json straggler_of(const Straggler& job) {
  return {{"cluster", job.cluster},
          {"job", job.job},
          {"trouble", name_of(job.trouble)},
          {"gpus", job.gpus},
          {"speed_ratio", job.speed_ratio},
          {"basis", name_of(job.basis)},
          {"last_progress", format_time(job.last_progress)},
          {"burning_gpus", job.burning_gpus()},
          {"burned_gpu_hours", or_null(job.burned_gpu_hours)},
          {"money_per_hour", or_null(job.money_per_hour)},
          {"hardware", or_null(job.labels.hardware)},
          {"team", or_null(job.labels.team)},
          {"user", or_null(job.labels.user)}};
}

Json gpus_of(const EnumMap<GpuUse, double>& gpus) {
  Json object = Json::object();
  for (const GpuUse use : all_values<GpuUse>()) {
    object[std::string(name_of(use))] = gpus[use];
  }
  return object;
}

Json capacity_entry(const Capacity& cluster) {
  const auto of_domains = [&](std::int64_t count) {
    return cluster.domain_count > 0 ? Json(count) : Json();
  };
  const auto domain_of = [](const Domain& domain) {
    return Json{{"rack", domain.rack},
                {"gpus", gpus_of(domain.gpus)},
                {"spare_gpus_left", std::max(domain.margin_gpus, 0.)},
                {"can_form_slice", domain.margin_gpus >= 0},
                {"nodes_down", or_null(reliability::to_hostlist(domain.nodes_down))}};
  };
  return {{"cluster", cluster.cluster},
          {"gpus", gpus_of(cluster.gpus)},
          {"slice_gpus", cluster.slice_gpus > 0 ? Json(cluster.slice_gpus) : Json()},
          {"domain_count", of_domains(cluster.domain_count)},
          {"broken_domains", of_domains(cluster.broken_domains)},
          {"exhausted_domains", of_domains(cluster.exhausted_domains)},
          {"spare_racks", or_null(cluster.spare_racks)},
          {"domains", array_of(cluster.domains, domain_of)}};
}

Json maintenance_of(const MaintenanceRow& row) {
  return {{"cluster", row.cluster},
          {"kind", or_null(row.kind)},
          {"pod", or_null(row.pod)},
          {"count", row.count},
          {"p50_s", row.p50_s},
          {"p90_s", or_null(row.p90_s)},
          {"max_s", row.max_s},
          {"gpu_hours", or_null(row.gpu_hours)},
          {"without_gpus", row.without_gpus}};
}

Json geometry_of(const Geometry& geometry) {
  const auto share = [](std::int64_t part, std::int64_t whole) {
    return static_cast<double>(part) / static_cast<double>(whole);
  };
  return {{"gpus", geometry.job_gpus},
          {"domain_gpus", geometry.domain_gpus},
          {"slice_gpus", geometry.slice_gpus},
          {"racks", geometry.racks()},
          {"spare_racks", geometry.spare_racks},
          {"provisioned_gpus", geometry.provisioned_gpus()},
          {"outside_gpus", geometry.outside_gpus()},
          {"overhead_of_provisioned", share(geometry.outside_gpus(), geometry.provisioned_gpus())},
          {"overhead_of_active", share(geometry.outside_gpus(), geometry.job_gpus)},
          {"geometry_overhead",
           share(geometry.domain_gpus - geometry.slice_gpus, geometry.domain_gpus)}};
}

/// Each of its members null, where there is no such thing to describe.
Json blanked(Json object) {
  for (Json& value : object) {
    value = nullptr;
  }
  return object;
}

Json outages_of(const ObservedOutages& observed) {
  return {{"from", format_time(observed.range.from)},
          {"to", format_time(observed.range.to)},
          {"nodes", observed.nodes},
          {"outages", observed.outages},
          {"mean_nodes_down", observed.mean_nodes_down},
          {"max_nodes_down", observed.max_nodes_down},
          {"spare_nodes", observed.spare_nodes},
          {"spare_nodes_if_independent", observed.spare_nodes_if_independent}};
}

Json schedule_of(const CheckpointedJob& job) {
  return {{"mtbf_s", job.mtbf_s},
          {"write_s", job.write_s},
          {"restart_s", job.restart_s},
          {"interval_s", job.best_interval_s()},
          {"expected_goodput", job.goodput(job.best_interval_s())}};
}

Json advice_of(const CheckpointAdvice& advice) {
  Json entry{{"cluster", advice.cluster}, {"job", advice.job}, {"gpus", advice.gpus}};
  entry.update(schedule_of(advice.model));
  entry["current_interval_s"] = advice.interval_s;
  entry["current_goodput"] = advice.model.goodput(advice.interval_s);
  entry["saving_gpu_hours_per_day"] = advice.saving_gpu_hours_per_day;
  return entry;
}

}  // namespace

std::string mtbi_json(const Dateline& when, std::span<const ClusterMtbi> clusters) {
  return dated_line(when, {{"clusters", array_of(clusters, cluster_mtbi_of)}});
}

std::string stragglers_json(const Dateline& when, const Stragglers& stragglers) {
  Json body = Json::object();
  for (const Trouble trouble : all_values<Trouble>()) {
    const TroubleTotals& totals = stragglers.totals[trouble];
    body[std::string(name_of(trouble))] = {
        {"jobs", totals.jobs}, {"gpus", totals.gpus}, {"burning_gpus", totals.burning_gpus}};
  }
  body["jobs"] = array_of(stragglers.jobs, straggler_of);
  return dated_line(when, std::move(body));
}

std::string capacity_json(const Dateline& when, std::span<const Capacity> clusters) {
  return dated_line(when, {{"clusters", array_of(clusters, capacity_entry)}});
}

std::string maintenance_json(const Dateline& when, const Maintenance& maintenance) {
  return dated_line(when, {{"by_kind", array_of(maintenance.by_kind, maintenance_of)},
                           {"by_pod", array_of(maintenance.by_pod, maintenance_of)}});
}

std::string spare_plan_json(const SpareRequest& request, const SparePlan& plan) {
  Json document =
      request.geometry ? geometry_of(*request.geometry) : blanked(geometry_of({1, 1, 1}));
  document["node_gpus"] = plan.node_gpus;
  document["confidence"] = request.confidence;
  document["observed"] = plan.observed ? outages_of(*plan.observed) : Json();
  document["expected_goodput"] = or_null(plan.expected_goodput);
  document["choices"] = array_of(plan.choices, [&](const reliability::SpareChoice& choice) {
    return Json{
        {"slice_gpus", choice.geometry.slice_gpus},
        {"racks", choice.geometry.racks()},
        {"spare_racks", choice.geometry.spare_racks},
        {"provisioned_gpus", choice.geometry.provisioned_gpus()},
        {"chance_whole", choice.chance_whole},
        {"goodput_per_gpu_bought", choice.working_share() * plan.expected_goodput.value_or(1)},
        {"enough", choice.is_enough},
        {"asked", choice.is_asked}};
  });
  document["notes"] = plan.notes;
  return to_line(document);
}

std::string checkpoint_plan_json(const CheckpointRequest& request, const CheckpointPlan& plan) {
  Json document{{"gpus", or_null(request.gpus)}};
  document.update(plan.model ? schedule_of(*plan.model) : blanked(schedule_of({1, 1, 1})));
  document["current_interval_s"] = or_null(request.interval_s);
  document["current_goodput"] =
      plan.model && request.interval_s ? Json(plan.model->goodput(*request.interval_s)) : Json();
  document["jobs"] = array_of(plan.jobs, advice_of);
  document["notes"] = plan.notes;
  return to_line(document);
}

}  // namespace fleetpulse::answers
