#include "answers/reliability/documents.h"

#include <fmt/core.h>

#include <cmath>

#include "answers/parameters.h"

namespace fleetpulse::answers {
namespace {

using http::kBadRequest;
using http::Parameters;
using http::Problem;

constexpr std::int64_t kMaxGpus = 10'000'000;
constexpr std::int64_t kMaxDomainGpus = 100'000;
constexpr std::int64_t kDefaultDomainGpus = 72;
constexpr double kLeastSeconds = 0.001;
constexpr double kMostSeconds = 1e10;

constexpr http::Parameter kHardware{"hardware", "NAME", "Use what was observed on this hardware"};
constexpr http::Parameter kGpus{"gpus", "N", "The size of the job"};
constexpr http::Parameter kNodeGpus{"node_gpus", "N",
                                    "GPUs in a node (default: as observed, else 8)"};

std::string hardware_of(const Asking& asking) {
  return asking.snapshot.site->hardware.canonical(asking.parameters.text("hardware").value_or(""));
}

std::string answer_incidents(const Asking& asking) {
  const Parameters& given = asking.parameters;
  const Selection selection = selection_of(asking);
  const IncidentFilter filter{
      .cause = given.choice<reliability::Cause>("cause"),
      .node = given.text("node"),
      .job = given.text("job"),
      .order = given.choice<IncidentOrder>("sort").value_or(IncidentOrder::kCost)};
  return incidents_json(dateline(asking, selection.range),
                        list_incidents(asking.snapshot, selection, filter));
}

std::string answer_nodes(const Asking& asking) {
  Selection selection = selection_of(asking);
  if (!asking.parameters.text("from")) {
    const Time end = std::min(selection.range.to, asking.snapshot.now);
    selection.range.from =
        std::max(selection.range.from, floor_to(end, kDay) - kReliabilityHorizon);
  }
  const Dateline when = dateline(asking, selection.range);
  const std::optional<std::string> node = asking.parameters.text("node");
  if (!node) {
    return nodes_json(when, rank_nodes(asking.snapshot, selection));
  }
  const std::vector found = find_node(asking.snapshot, selection, *node);
  if (found.empty()) {
    throw Problem(http::kNotFound, fmt::format("no node '{}' is known", *node), "node");
  }
  return node_history_json(when, found);
}

std::string answer_mtbi(const Asking& asking) {
  const Selection selection = selection_of(asking);
  return mtbi_json(dateline(asking, selection.range), mtbi_by_cluster(asking.snapshot, selection));
}

std::string answer_stragglers(const Asking& asking) {
  return stragglers_json(dateline(asking), find_stragglers(asking.snapshot, selection_of(asking)));
}

std::string answer_spares(const Asking& asking) {
  return capacity_json(dateline(asking), capacity_now(asking.snapshot, selection_of(asking)));
}

std::string answer_maintenance(const Asking& asking) {
  const Selection selection = selection_of(asking);
  return maintenance_json(dateline(asking, selection.range),
                          summarize_maintenance(asking.snapshot, selection));
}

std::optional<reliability::Geometry> geometry_of(const Parameters& given) {
  const std::optional gpus = given.integer("gpus", 1, kMaxGpus);
  const auto domain = given.integer("domain", 1, kMaxDomainGpus).value_or(kDefaultDomainGpus);
  const auto slice = given.integer("slice", 1, kMaxGpus).value_or(domain);
  const double spare_share = decimal(given, "spare_racks", 0, 1).value_or(0);
  if (slice > domain) {
    throw Problem(kBadRequest,
                  fmt::format("a slice of {} GPUs does not fit in a domain of {}", slice, domain),
                  "slice");
  }
  if (const auto node = given.integer("node_gpus", 1, kMaxDomainGpus);
      gpus && node && domain % *node != 0) {
    throw Problem(kBadRequest,
                  fmt::format("a domain of {} GPUs is not whole nodes of {}", domain, *node),
                  "node_gpus");
  }
  if (!gpus) {
    return std::nullopt;
  }
  return reliability::Geometry{*gpus, domain, slice}.with_spare_share(spare_share);
}

std::string answer_spare_plan(const Asking& asking) {
  const Parameters& given = asking.parameters;
  const SpareRequest request{.geometry = geometry_of(given),
                             .confidence = decimal(given, "confidence", 0.5, 0.9999).value_or(0.99),
                             .nodes = given.integer("nodes", 1, kMaxGpus),
                             .node_gpus = given.integer("node_gpus", 1, kMaxDomainGpus),
                             .hardware = hardware_of(asking)};
  if (!request.geometry && asking.snapshot.clusters.empty()) {
    throw Problem(kBadRequest, "with no events to go on, the size of the job is needed", "gpus");
  }
  return spare_plan_json(request, plan_spares(asking.snapshot, selection_of(asking), request));
}

/// From whichever one way the failure rate is given.
std::optional<double> given_mtbf_s(const Parameters& given, std::optional<double> gpus) {
  const std::optional mtbf_s = decimal(given, "mtbf_s", kLeastSeconds, kMostSeconds);
  std::optional mtbi_gpu_hours = decimal(given, "mtbi_gpu_hours", 1, 1e10);
  const std::optional per_1000_days = decimal(given, "failures_per_1000_node_days", 0.001, 1e6);
  if ((mtbf_s ? 1 : 0) + (mtbi_gpu_hours ? 1 : 0) + (per_1000_days ? 1 : 0) > 1) {
    throw Problem(kBadRequest,
                  "give only one of mtbf_s, mtbi_gpu_hours and failures_per_1000_node_days",
                  mtbf_s ? "mtbf_s" : "mtbi_gpu_hours");
  }
  const double node_gpus =
      decimal(given, "node_gpus", 1, kMaxDomainGpus).value_or(kUsualGpusPerNode);
  if (per_1000_days) {
    mtbi_gpu_hours = 1000 * to_hours(kDay) * node_gpus / *per_1000_days;
  }
  if (!mtbi_gpu_hours) {
    return mtbf_s;
  }
  if (!gpus) {
    throw Problem(kBadRequest, "a rate for each GPU or node needs the size of the job", "gpus");
  }
  return *mtbi_gpu_hours / *gpus * to_seconds(kHour);
}

std::string answer_checkpoint_plan(const Asking& asking) {
  const Parameters& given = asking.parameters;
  const std::optional gpus = decimal(given, "gpus", 1, kMaxGpus);
  const CheckpointRequest request{
      .gpus = gpus,
      .mtbf_s = given_mtbf_s(given, gpus),
      .write_s = decimal(given, "write_s", kLeastSeconds, kMostSeconds),
      .restart_s = decimal(given, "restart_s", 0, kMostSeconds),
      .interval_s = decimal(given, "interval_s", kLeastSeconds, kMostSeconds),
      .hardware = hardware_of(asking)};
  if (!request.mtbf_s && asking.snapshot.clusters.empty()) {
    throw Problem(kBadRequest,
                  "with no events to go on, a failure rate is needed, such as 50000 GPU-hours",
                  "mtbi_gpu_hours");
  }
  return checkpoint_plan_json(request,
                              plan_checkpoints(asking.snapshot, selection_of(asking), request));
}

Question spare_plan() {
  return {.name = "plan_spares",
          .path = "/v1/plan/spares",
          .command = "plan spares",
          .summary = "Lay a job out in racks, and say how many spares its outages call for",
          .parameters = {kGpus,
                         {"domain", "N", "GPUs in a rack's NVLink domain (default 72)"},
                         {"slice", "N", "Those of them that the job uses (default all)"},
                         {"spare_racks", "SHARE", "Spare racks for each working one, such as 0.02"},
                         {"confidence", "SHARE", "How much of the time to cover (default 0.99)"},
                         {"nodes", "N", "The observed fleet's size, if events name only some"},
                         kNodeGpus,
                         kHardware,
                         kCluster,
                         kFrom,
                         kTo},
          .answer = answer_spare_plan,
          .tables = spare_plan_tables,
          .needs_events = false};
}

Question checkpoint_plan() {
  return {
      .path = "/v1/plan/checkpoint",
      .command = "plan checkpoint",
      .summary = "Say how often to checkpoint, and what running jobs would save by it",
      .parameters = {kGpus,
                     {"write_s", "SECONDS", "How long a checkpoint blocks (default 60)"},
                     {"restart_s", "SECONDS", "From a failure to training (default 300)"},
                     {"interval_s", "SECONDS", "An interval to compare with the best"},
                     {"mtbi_gpu_hours", "N", "The failure rate, in place of the observed one"},
                     {"failures_per_1000_node_days", "N", "The same, by node"},
                     {"mtbf_s", "SECONDS", "The same, as the whole job's time between failures"},
                     {"node_gpus", "N", "GPUs in a node, for a rate by node (default 8)"},
                     kHardware,
                     kCluster,
                     kLimit},
      .answer = answer_checkpoint_plan,
      .tables = checkpoint_plan_tables,
      .needs_events = false};
}

}  // namespace

std::vector<Question> about_reliability() {
  return {
      {.name = "list_incidents",
       .path = "/v1/incidents",
       .command = "incidents",
       .summary = "Show what interruptions cost, by cause and one by one",
       .parameters = {kCluster,
                      kFrom,
                      kTo,
                      {"cause", "CAUSE", "Only this cause, such as memory or software"},
                      {"node", "NAME", "Only what this node is to blame for"},
                      {"job", "ID", "Only this job"},
                      {"sort", "cost|time", "Costliest first (default), or newest"},
                      kLimit},
       .answer = answer_incidents,
       .tables = incidents_tables},
      {.name = "list_nodes",
       .path = "/v1/nodes",
       .command = "nodes",
       .summary = "Rank the nodes that fail too often, by default over 90 days",
       .parameters = {kCluster, kFrom, kTo, {"node", "NAME", "Show this node's history"}, kLimit},
       .answer = answer_nodes,
       .tables = nodes_tables},
      {.name = "get_mtbi",
       .path = "/v1/mtbi",
       .command = "mtbi",
       .summary = "Show MTBI by hardware, cause, job size, driver and firmware",
       .parameters = {kCluster, kFrom, kTo},
       .answer = answer_mtbi,
       .tables = mtbi_tables},
      {.name = "list_stragglers",
       .path = "/v1/stragglers",
       .command = "stragglers",
       .summary = "List the running jobs that have hung or slowed down",
       .parameters = {kCluster, kLimit},
       .answer = answer_stragglers,
       .tables = stragglers_tables},
      {.name = "get_spares",
       .path = "/v1/spares",
       .command = "spares",
       .summary = "Show GPUs allocated, idle, spare and down, and each domain's spares",
       .parameters = {kCluster, kLimit},
       .answer = answer_spares,
       .tables = capacity_tables},
      {.name = "get_maintenance",
       .path = "/v1/maintenance",
       .command = "maintenance",
       .summary = "Show how long maintenance takes, by kind and pod",
       .parameters = {kCluster, kFrom, kTo, kLimit},
       .answer = answer_maintenance,
       .tables = maintenance_tables},
      spare_plan(),
      checkpoint_plan()};
}

}  // namespace fleetpulse::answers
