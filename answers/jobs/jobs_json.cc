#include "answers/json.h"
#include "answers/json_values.h"
#include "answers/reliability/reliability_parts.h"

namespace fleetpulse::answers {
namespace {

Json value_of(const std::optional<double>& number) {
  return *number;
}

Json value_of(const Features& features) {
  Json object = Json::object();
  for (const auto& [name, value] : features) {
    object[name] = std::visit([](const auto& each) { return Json(each); }, value);
  }
  return object;
}

Json value_of(const auto& other) {
  return other;
}

/// Only those that are present, as in an event.
Json descriptors_of(const Descriptors& descriptors) {
  Json object = Json::object();
  for_each_descriptor([&](const char* name, auto member) {
    if (is_present(descriptors.*member)) {
      object[name] = value_of(descriptors.*member);
    }
  });
  return object;
}

Json finish_of(const Finish& finish) {
  return {{"p10", format_time(finish.p10)},
          {"p50", format_time(finish.p50)},
          {"p90", format_time(finish.p90)},
          {"basis", finish.basis},
          {"hits_limit", or_null(finish.hits_limit)}};
}

Json summary_of(const JobSummary& job) {
  const std::string& unit = job.descriptors.unit;
  return {{"cluster", job.cluster},
          {"job", job.job},
          {"state", name_of(job.state)},
          {"end_state", or_null(job.end_state)},
          {"attempt_count", job.attempts},
          {"started", or_null(job.started)},
          {"last_event", format_time(job.last_event)},
          {"step", or_null(job.step)},
          {"throughput", or_null(job.throughput)},
          {"finish", job.finish ? finish_of(*job.finish) : Json()},
          {"unit", unit.empty() ? kDefaultUnit : unit},
          {"descriptors", descriptors_of(job.descriptors)}};
}

Json attempt_of(const AttemptDetail& detail) {
  const goodput::Attempt& attempt = detail.attempt;
  const auto& end = attempt.end;
  Json object{{"started", format_time(attempt.start)},
              {"ended", end ? Json(format_time(end->stop.time)) : Json()},
              {"state", end ? Json(name_of(end->state)) : Json()},
              {"reason", end ? or_null(end->reason) : Json()},
              {"failure", end ? failure_of(end->stop.failure) : Json()},
              {"throughput", end ? or_null(end->throughput) : Json()},
              {"descriptors", descriptors_of(attempt.descriptors)}};
  object["sizes"] = array_of(attempt.sizes, [](const goodput::Size& size) {
    return Json{{"from", format_time(size.from)}, {"gpus", size.gpus}};
  });
  object["placements"] = array_of(attempt.placements, [](const goodput::Placement& placement) {
    return Json{{"from", format_time(placement.from)}, {"nodes", placement.nodes}};
  });
  add_ledger(detail.totals, object);
  return object;
}

Json fault_of(const reliability::FaultId& fault) {
  return {{"time", format_time(fault.time)},
          {"node", fault.node},
          {"gpu", or_null(fault.gpu)},
          {"xid", or_null(fault.xid)},
          {"category", name_of(fault.category)}};
}

Json interruption_of(const InterruptionDetail& detail) {
  using enum goodput::Bucket;
  Json cost;
  goodput::GpuTime total = 0;
  for (const goodput::Bucket bucket : {kRecovery, kLost, kDegraded, kStartup}) {
    cost[std::string(name_of(bucket))] = goodput::to_gpu_hours(detail.cost[bucket]);
    total += detail.cost[bucket];
  }
  cost["total"] = goodput::to_gpu_hours(total);
  const goodput::Interruption& interruption = detail.interruption;
  return {{"time", format_time(interruption.time)},
          {"attempt", detail.attempt},
          {"kind", name_of(interruption.kind)},
          {"cause", name_of(interruption.cause)},
          {"infrastructure", interruption.infrastructure},
          {"fault", interruption.fault ? fault_of(*interruption.fault) : Json()},
          {"failure", failure_of(interruption.failure)},
          {"cost_gpu_hours", std::move(cost)}};
}

Json point_of(const ThroughputPoint& point) {
  return {{"time", format_time(point.time)},
          {"step", or_null(point.step)},
          {"throughput", or_null(point.throughput)},
          {"steps_per_s", or_null(point.steps_per_s)},
          {"gpu_util", or_null(point.gpu_util)}};
}

}  // namespace

std::string job_json(const JobDetail& job) {
  Json object = summary_of(job.summary);
  add_ledger(job.totals, object["ledger"]);
  object["attempts"] = array_of(job.attempts, attempt_of);
  object["interruptions"] = array_of(job.interruptions, interruption_of);
  object["throughput_history"] = array_of(job.throughput_history, point_of);
  return to_line(object);
}

std::string jobs_json(const JobsPage& page, const std::optional<std::string>& next) {
  return to_line({{"jobs", array_of(page.jobs, summary_of)}, {"next", or_null(next)}});
}

}  // namespace fleetpulse::answers
