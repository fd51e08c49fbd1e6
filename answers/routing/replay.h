#pragma once

// What `replay` gains from pools of several hardware types.

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "answers/json_values.h"
#include "answers/question.h"
#include "models/routing/simulation.h"

namespace fleetpulse::answers {

inline constexpr http::Choice<routing::Route> kReplayedRoute{
    "route", "ROUTE", "Replay on a pool of each hardware type, and choose jobs' pools this way"};
inline constexpr http::Text kReplayedPools{
    "pools", "TYPE=N,...",
    "Pools' GPUs, or with +N or -N a change (default: as known or observed)"};
inline constexpr http::Number kReplayedExtraWait{
    "max_extra_wait_s",
    "SECONDS",
    "How much longer a routed job may wait for a better pool",
    {0, 1e9},
    routing::kDefaultMaxExtraWaitS};

/// Whether the parameters call for pools of several types.
bool is_routed(const http::Parameters& given);

/// The pools, route and measurements for replaying `attempts`, which are those of `cluster` that
/// were submitted in `submissions`. Throws an http::Problem.
routing::Routing read_routing(const Asking& asking, const std::string& cluster,
                              TimeRange submissions, std::span<const runtime::Attempt> attempts,
                              std::vector<std::string>& notes);

/// Leaves out the jobs that no pool can run. Throws an http::Problem if the real pools could run
/// one of them, since a what-if with less work would look cheaper.
void keep_jobs_that_can_run(const routing::Routing& plan, const HardwareCatalog& catalog,
                            std::vector<share::TraceJob>& jobs, std::vector<std::string>& notes);

void describe_routed_outcome(json::Object& out, const routing::RoutedOutcome& outcome);

/// Draws the fields of `describe_routed_outcome`. Empty if `document` lacks them.
std::string routed_tables(const Json& document);

}  // namespace fleetpulse::answers
