// TRANSITION

#include "answers/reliability/reliability_parts.h"

namespace fleetpulse::answers {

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
  return Json::parse(json::to_line(failure, describe_failure));
}

Json mtbi_estimate(double gpu_hours, std::int64_t interruptions) {
  return Json::parse(json::to_line(reliability::mtbi(gpu_hours, interruptions), describe_mtbi));
}

Json incidents_entry(const Incidents& incidents) {
  return Json::parse(json::to_line(incidents, describe_incidents));
}

}  // namespace fleetpulse::answers
