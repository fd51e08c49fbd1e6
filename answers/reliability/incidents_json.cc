#include <fmt/core.h>

#include "answers/reliability/reliability_parts.h"
#include "answers/text.h"
#include "models/reliability/hostlist.h"
#include "models/reliability/mtbi.h"

namespace fleetpulse::answers {
namespace {

Json seconds_of(std::optional<Duration> duration) {
  return duration ? Json(to_seconds(*duration)) : Json();
}

Json cost_of(const Waste& waste) {
  return {{"gpu_hours", waste.gpu_hours()},
          {"money", or_null(waste.money)},
          {"recovery_gpu_hours", waste.recovery_gpu_hours},
          {"lost_gpu_hours", waste.lost_gpu_hours},
          {"degraded_gpu_hours", waste.degraded_gpu_hours},
          {"startup_gpu_hours", waste.startup_gpu_hours},
          {"estimated_gpu_hours", waste.estimated_gpu_hours},
          {"unpriced_gpu_hours", waste.unpriced_gpu_hours}};
}

Json identity_of(const reliability::FaultId& fault) {
  return {{"category", name_of(fault.category)},
          {"xid", or_null(fault.xid)},
          {"node", fault.node},
          {"gpu", or_null(fault.gpu)},
          {"time", format_time(fault.time)}};
}

Json job_of(const StoppedJob& job) {
  const JobInterruption& stop = job.stop;
  const bool is_local = stop.interruption.kind == goodput::StopKind::kDegraded;
  return {{"job", stop.job},
          {"attempt", stop.attempt},
          {"time", format_time(stop.interruption.time)},
          {"kind", name_of(stop.interruption.kind)},
          {"recovery", is_local ? "local" : "checkpoint"},
          {"node", or_null(stop.node())},
          {"failure", failure_of(stop.interruption.failure)},
          {"gpus", stop.gpus},
          {"hardware", or_null(stop.labels.hardware)},
          {"team", or_null(stop.labels.team)},
          {"user", or_null(stop.labels.user)},
          {"time_to_resume_s", seconds_of(stop.time_to_resume)},
          {"cost", cost_of(job.waste)}};
}

Json incident_of(const Incident& incident) {
  return {{"cluster", incident.cluster},
          {"time", format_time(incident.time)},
          {"cause", name_of(incident.cause)},
          {"infrastructure", incident.infrastructure},
          {"scope", name_of(incident.scope)},
          {"fault", incident.fault ? identity_of(*incident.fault) : Json()},
          {"failure", failure_of(incident.failure)},
          {"hostlist", or_null(reliability::to_hostlist(incident.nodes))},
          {"rack", or_null(incident.rack)},
          {"interruptions", incident.interruptions},
          {"time_to_resume_s", seconds_of(incident.time_to_resume)},
          {"cost", cost_of(incident.waste)},
          {"jobs", array_of(incident.jobs, job_of)}};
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
  switch (node.action) {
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

Json node_of(const NodeAssessment& node) {
  return {{"cluster", node.cluster},
          {"node", node.node},
          {"lemon", node.is_lemon()},
          {"action", name_of(node.action)},
          {"advice", or_null(advice_on(node))},
          {"evidence", evidence_against(node)},
          {"lemon_probability", node.verdict.probability},
          {"failures", node.exposure.failures},
          {"expected_failures", node.verdict.expected_failures},
          {"days_in_service", node.exposure.days},
          {"failures_by_cause", nonzero_counts(node.failures_by_cause)},
          {"shared_failures", node.shared_failures},
          {"last_failure", or_null(node.last_failure)},
          {"warnings", node.warnings},
          {"times_out_of_service", node.times_out_of_service},
          {"job_deaths",
           {{"count", node.job_deaths.count},
            {"users", node.job_deaths.users},
            {"expected", node.job_deaths.expected > 0 ? Json(node.job_deaths.expected) : Json()}}},
          {"first_failures", node.first_failures},
          {"interruptions", node.interruptions},
          {"cost", cost_of(node.waste)},
          {"down", node.is_down},
          {"state", or_null(node.status.state)},
          {"reason", or_null(node.status.reason)},
          {"hardware", or_null(node.status.hardware)},
          {"rack", or_null(node.status.rack)},
          {"driver", or_null(node.status.driver)},
          {"firmware", or_null(node.status.firmware)}};
}

Json history_of(const NodeDetail& detail) {
  const NodeRecord& record = detail.record;
  Json node = node_of(detail.assessment);
  node["faults"] = array_of(record.history.faults, [](const reliability::Fault& fault) {
    Json entry = identity_of(fault.id);
    entry["severity"] = name_of(fault.severity);
    entry["needs_reset"] = fault.needs_reset();
    entry["last_report"] = format_time(fault.last_report);
    entry["message"] = or_null(fault.message);
    return entry;
  });
  node["repairs"] = array_of(record.history.repairs, [](const reliability::Repair& repair) {
    return Json{{"time", format_time(repair.time)},
                {"gpu", or_null(repair.gpu)},
                {"category", or_null(repair.category)},
                {"check", or_null(repair.check)}};
  });
  node["states"] = array_of(record.statuses, [](const reliability::NodeStatus& status) {
    return Json{{"time", format_time(status.from)},
                {"state", or_null(status.state)},
                {"reason", or_null(status.reason)},
                {"driver", or_null(status.driver)},
                {"firmware", or_null(status.firmware)}};
  });
  node["outages"] = array_of(record.out, [](TimeRange out) {
    return Json{{"from", format_time(out.from)},
                {"to", out.to == kDistantFuture ? Json() : Json(format_time(out.to))}};
  });
  node["incidents"] = array_of(detail.incidents.incidents, incident_of);
  return node;
}

}  // namespace

std::string dated_line(const Dateline& when, Json body) {
  Json document = Json::object();
  if (when.range) {
    document["from"] = when.as_of ? Json(format_time(when.range->from)) : Json();
    document["to"] = when.as_of ? Json(format_time(when.range->to)) : Json();
  }
  document["as_of"] = or_null(when.as_of);
  for (auto& [key, value] : body.get_ref<Json::object_t&>()) {
    document[key] = std::move(value);
  }
  return to_line(document);
}

Json failure_of(const std::optional<goodput::Failure>& failure) {
  if (!failure) {
    return {};
  }
  return {{"error", name_of(failure->error)},
          {"reason", failure->reason()},
          {"rank", or_null(failure->rank)},
          {"node", or_null(failure->node)}};
}

Json mtbi_estimate(double gpu_hours, std::int64_t interruptions) {
  const reliability::Mtbi mtbi = reliability::mtbi(gpu_hours, interruptions);
  return {{"value", or_null(mtbi.gpu_hours)},
          {"low", or_null(mtbi.low_gpu_hours)},
          {"high", or_null(mtbi.high_gpu_hours)}};
}

Json per_1000_node_days(reliability::Tally failures) {
  const reliability::Rate rate =
      reliability::poisson_rate(failures.count, failures.exposure / 1000);
  return {{"value", or_null(rate.value)}, {"low", or_null(rate.low)}, {"high", or_null(rate.high)}};
}

Json incidents_entry(const Incidents& incidents) {
  const auto cause_of = [](const CauseCost& each) {
    return Json{{"cause", name_of(each.cause)},
                {"count", each.incidents},
                {"interruptions", each.interruptions},
                {"cost", cost_of(each.waste)}};
  };
  return {{"count", incidents.total.incidents},
          {"interruptions", incidents.total.interruptions},
          {"cost", cost_of(incidents.total.waste)},
          {"by_cause", array_of(incidents.by_cause, cause_of)},
          {"incidents", array_of(incidents.incidents, incident_of)}};
}

std::string incidents_json(const Dateline& when, const Incidents& incidents) {
  return dated_line(when, incidents_entry(incidents));
}

std::string nodes_json(const Dateline& when, const NodeRanking& ranking) {
  const auto cluster_of = [](const ClusterFailures& each) {
    return Json{{"cluster", each.cluster},
                {"nodes", each.nodes},
                {"nodes_down", each.nodes_down},
                {"failures", each.failures},
                {"node_days", each.node_days},
                {"failures_per_1000_node_days",
                 per_1000_node_days({each.failures, each.lacks_sound_nodes ? 0 : each.node_days})},
                {"lacks_sound_nodes", each.lacks_sound_nodes},
                {"lemons", each.lemons.size()},
                {"hostlist", or_null(reliability::to_hostlist(each.lemons))}};
  };
  return dated_line(when, {{"clusters", array_of(ranking.clusters, cluster_of)},
                           {"nodes", array_of(ranking.nodes, node_of)}});
}

std::string node_history_json(const Dateline& when, std::span<const NodeDetail> nodes) {
  return dated_line(when, {{"nodes", array_of(nodes, history_of)}});
}

}  // namespace fleetpulse::answers
