// TRANSITION: delete this file once the report calls describe_waits.

#include "answers/json_values.h"
#include "answers/share/descriptions.h"
#include "base/json/writer.h"

namespace fleetpulse::answers {

Json wait_entry(const std::vector<double>& waits_s) {
  return Json::parse(json::to_line(waits_s, describe_waits));
}

}  // namespace fleetpulse::answers
