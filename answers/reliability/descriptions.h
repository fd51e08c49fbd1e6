#pragma once

// JSON fields and text that the questions about reliability share with those of other subjects.

#include <string>

#include "answers/json_values.h"
#include "answers/reliability/incidents.h"
#include "base/json/object.h"
#include "models/goodput/failure.h"
#include "models/reliability/fault.h"
#include "models/reliability/mtbi.h"

namespace fleetpulse::answers {

/// The report's `incidents`, which is also the body of `/v1/incidents`.
void describe_incidents(json::Object& out, const Incidents& incidents);

/// An `Estimate`: `value`, `low` and `high`.
void describe_mtbi(json::Object& out, const reliability::Mtbi& mtbi);

void describe_failure(json::Object& out, const goodput::Failure& failure);
void describe_fault(json::Object& out, const reliability::FaultId& fault);

/// The tables for what `describe_incidents` wrote. Empty if there are no incidents.
std::string incidents_sections(const Json& incidents);

/// "2026-03-01 00:00 to 2026-03-02 00:00 UTC, as of ...", and a newline. Empty before any event.
std::string dateline_of(const Json& document);

}  // namespace fleetpulse::answers
