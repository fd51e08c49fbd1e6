#pragma once

// `POST /v1/route`: one choice among the hardware that a job can run on, for a scheduler's hook.

#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/json/object.h"
#include "base/json/schema.h"
#include "models/routing/uptake.h"

namespace fleetpulse::throughput {
struct Option;
}

namespace fleetpulse::answers {

class RequestReader;
class ThroughputAdvisor;

struct Choice {
  /// The candidates that mean the chosen pool, as the request spelled them. Empty if the job is
  /// best left as it is.
  std::vector<std::string> hardware;
  std::string cluster;
  std::string reason;
  std::optional<routing::GivenAdvice> advice;  ///< If it is to be counted.
};

/// Throws BadPredictionRequest.
Choice choose_hardware(const nlohmann::json& request, const ThroughputAdvisor& advisor, Time now);

/// What to remember of advising the first of `options`. Absent if the job could not be found again,
/// or had no choice.
std::optional<routing::GivenAdvice> advice_to_count(const RequestReader& request,
                                                    std::span<const throughput::Option> options,
                                                    Time now);

void describe_choice(json::Object& out, const Choice& choice);
json::Shape route_request_shape();

}  // namespace fleetpulse::answers
