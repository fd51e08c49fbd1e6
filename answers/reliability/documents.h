#pragma once

// The documents of docs/reliability.md, each one line with its newline, and their tables.

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "answers/parameters.h"
#include "answers/reliability/capacity.h"
#include "answers/reliability/checkpoint_plan.h"
#include "answers/reliability/incidents.h"
#include "answers/reliability/maintenance.h"
#include "answers/reliability/mtbi.h"
#include "answers/reliability/nodes.h"
#include "answers/reliability/spare_plan.h"
#include "answers/reliability/stragglers.h"

namespace fleetpulse::answers {

std::string incidents_json(const Dateline& when, const Incidents& incidents);
std::string nodes_json(const Dateline& when, const NodeRanking& ranking);
std::string node_history_json(const Dateline& when, std::span<const NodeDetail> nodes);
std::string mtbi_json(const Dateline& when, std::span<const ClusterMtbi> clusters);
std::string stragglers_json(const Dateline& when, const Stragglers& stragglers);
std::string capacity_json(const Dateline& when, std::span<const Capacity> clusters);
std::string maintenance_json(const Dateline& when, const Maintenance& maintenance);
std::string spare_plan_json(const SpareRequest& request, const SparePlan& plan);
std::string checkpoint_plan_json(const CheckpointRequest& request, const CheckpointPlan& plan);

std::string incidents_tables(std::string_view json);
/// Takes a ranking or a history.
std::string nodes_tables(std::string_view json);
std::string mtbi_tables(std::string_view json);
std::string stragglers_tables(std::string_view json);
std::string capacity_tables(std::string_view json);
std::string maintenance_tables(std::string_view json);
std::string spare_plan_tables(std::string_view json);
std::string checkpoint_plan_tables(std::string_view json);

}  // namespace fleetpulse::answers
