#pragma once

// The documents of docs/reliability.md, each one line with its newline, and their tables.

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "daemon/query/capacity.h"
#include "daemon/query/checkpoint_plan.h"
#include "daemon/query/incidents.h"
#include "daemon/query/maintenance.h"
#include "daemon/query/mtbi.h"
#include "daemon/query/nodes.h"
#include "daemon/query/spare_plan.h"
#include "daemon/query/stragglers.h"
#include "daemon/render/dateline.h"

namespace fleetpulse::render {

std::string incidents_json(const Dateline& when, const query::Incidents& incidents);
std::string nodes_json(const Dateline& when, const query::NodeRanking& ranking);
std::string node_history_json(const Dateline& when, std::span<const query::NodeDetail> nodes);
std::string mtbi_json(const Dateline& when, std::span<const query::ClusterMtbi> clusters);
std::string stragglers_json(const Dateline& when, const query::Stragglers& stragglers);
std::string capacity_json(const Dateline& when, std::span<const query::Capacity> clusters);
std::string maintenance_json(const Dateline& when, const query::Maintenance& maintenance);
std::string spare_plan_json(const query::SpareRequest& request, const query::SparePlan& plan);
std::string checkpoint_plan_json(const query::CheckpointRequest& request,
                                 const query::CheckpointPlan& plan);

std::string incidents_tables(std::string_view json);
/// Takes a ranking or a history.
std::string nodes_tables(std::string_view json);
std::string mtbi_tables(std::string_view json);
std::string stragglers_tables(std::string_view json);
std::string capacity_tables(std::string_view json);
std::string maintenance_tables(std::string_view json);
std::string spare_plan_tables(std::string_view json);
std::string checkpoint_plan_tables(std::string_view json);

}  // namespace fleetpulse::render
