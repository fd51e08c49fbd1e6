#pragma once

#include <string>
#include <string_view>

#include "connectors/formats/json/value.h"

namespace fleetpulse::formats {

/// The job that a pod belongs to, as `NAMESPACE/NAME`: that of its controller or gang, or else the
/// pod itself. Pods and their logs must agree on this. Empty if there is no name at all.
std::string job_of_pod(std::string_view name_space, std::string_view pod, JsonValue labels,
                       JsonValue annotations = {});

/// `NAMESPACE/NAME`.
std::string qualified_name(std::string_view name_space, std::string_view name);

}  // namespace fleetpulse::formats
