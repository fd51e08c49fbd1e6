#pragma once

// The HTTP API's routes, apart from their handlers, so that it can be described with no daemon.

#include <string>
#include <vector>

#include "answers/question.h"
#include "base/http/openapi.h"

namespace fleetpulse::service {

inline constexpr http::RequiredText kModelVersion{"version", "VERSION",
                                                  "One that /v1/models lists"};

/// Every route of a daemon that is not sharded.
const std::vector<http::Tag>& api_by_subject();

/// What `/openapi.json` serves.
std::string openapi_document();

/// What `/event.schema.json` serves.
std::string event_schema_document();

}  // namespace fleetpulse::service
