#include <fmt/core.h>

#include "answers/prediction/shared_models.h"
#include "answers/reliability/node_records.h"
#include "answers/reliability/questions.h"
#include "models/reliability/spare_plan.h"

namespace fleetpulse::answers {
namespace {

using reliability::Geometry;

constexpr http::Integer kJobGpus{"gpus", "The size of the job", {1, kMaxPlannedGpus}};
constexpr http::Integer kDomain{
    "domain", "GPUs in a rack's NVLink domain", {1, kMaxDomainGpus}, 72};
constexpr http::Integer kSlice{
    "slice", "The GPUs of a domain that the job uses (default all)", {1, kMaxPlannedGpus}};
constexpr http::Number kSpareRacks{
    "spare_racks", "SHARE", "Spare racks for each working one, such as 0.02", {0, 1}};
constexpr http::Number kConfidence{
    "confidence", "SHARE", "How much of the time to cover", {0.5, 0.9999}, 0.99};
constexpr http::Integer kFleetNodes{
    "nodes", "The observed fleet's size, if events name only some", {1, kMaxPlannedGpus}};
constexpr http::Integer kNodeGpus{
    "node_gpus", "GPUs in a node (default: as observed, else 8)", {1, kMaxDomainGpus}};

/// Absent unless the size of the job is given.
std::optional<Geometry> given_geometry(const http::Parameters& given) {
  const std::optional gpus = kJobGpus(given);
  const std::int64_t domain = *kDomain(given);
  const std::int64_t slice = kSlice(given).value_or(domain);
  const double spare_share = kSpareRacks(given).value_or(0);
  if (slice > domain) {
    throw http::Problem(
        http::kBadRequest,
        fmt::format("a slice of {} GPUs does not fit in a domain of {}", slice, domain), "slice");
  }
  if (const std::optional node = kNodeGpus(given); gpus && node && domain % *node != 0) {
    throw http::Problem(http::kBadRequest,
                        fmt::format("a domain of {} GPUs is not whole nodes of {}", domain, *node),
                        "node_gpus");
  }
  if (!gpus) {
    return std::nullopt;
  }
  return Geometry{*gpus, domain, slice}.with_spare_share(spare_share);
}

struct SparePlanAnswer {
  reliability::SpareRequest request;
  reliability::SparePlan plan;
  std::optional<double> expected_goodput;  ///< Of the job while it has all its racks.
};

/// Leaves out the clusters that have no fault feed.
reliability::ObservedFleet load_fleet(const state::Snapshot& snapshot, const Selection& selection,
                                      const std::string& hardware) {
  reliability::ObservedFleet fleet{.range = selection.range};
  for (const std::string& cluster : clusters_of(snapshot, selection)) {
    if (snapshot.clusters.at(cluster).info.last_event[Feed::kFaults]) {
      fleet.add(load_nodes(snapshot, cluster, selection.range), snapshot.site->spec_of(cluster),
                hardware);
    }
  }
  return fleet;
}

SparePlanAnswer answer_spare_plan(const Asking& asking) {
  const http::Parameters& given = asking.parameters;
  const reliability::SpareRequest request{.geometry = given_geometry(given),
                                          .confidence = *kConfidence(given),
                                          .nodes = kFleetNodes(given),
                                          .node_gpus = kNodeGpus(given),
                                          .hardware = observed_hardware(asking)};
  if (!request.geometry && asking.snapshot.clusters.empty()) {
    throw http::Problem(http::kBadRequest, "with no events to go on, the size of the job is needed",
                        "gpus");
  }
  const Selection selection = selection_of(asking);
  SparePlanAnswer answer{
      request,
      reliability::plan_spares(load_fleet(asking.snapshot, selection, request.hardware), request)};
  if (request.geometry && !answer.plan.choices.empty()) {
    answer.expected_goodput =
        shared_goodput_forecast(asking.snapshot)
            ->forecast.expected_goodput(selection.cluster.value_or(""), request.hardware,
                                        static_cast<double>(request.geometry->job_gpus));
  }
  return answer;
}

void describe_geometry(json::Object& out, const Geometry& geometry) {
  const auto share = [](std::int64_t part, std::int64_t whole) {
    return static_cast<double>(part) / static_cast<double>(whole);
  };
  out.field("gpus", geometry.job_gpus);
  out.field("domain_gpus", geometry.domain_gpus);
  out.field("slice_gpus", geometry.slice_gpus);
  out.field("racks", geometry.racks(), "With the spare ones");
  out.field("spare_racks", geometry.spare_racks);
  out.field("provisioned_gpus", geometry.provisioned_gpus());
  out.field("outside_gpus", geometry.outside_gpus(), "Provisioned, but not used by the job");
  out.field("overhead_of_provisioned", share(geometry.outside_gpus(), geometry.provisioned_gpus()),
            "`outside_gpus` over `provisioned_gpus`");
  out.field("overhead_of_active", share(geometry.outside_gpus(), geometry.job_gpus),
            "`outside_gpus` over `gpus`");
  out.field("geometry_overhead",
            share(geometry.domain_gpus - geometry.slice_gpus, geometry.domain_gpus),
            "The share of a domain that is outside the slice");
}

void describe_observed_outages(json::Object& out, const reliability::ObservedOutages& observed) {
  out.name("ObservedOutages");
  out.field("from", observed.range.from);
  out.field("to", observed.range.to);
  out.field("nodes", observed.nodes);
  out.field("outages", observed.outages);
  out.field("mean_nodes_down", observed.mean_nodes_down);
  out.field("max_nodes_down", observed.max_nodes_down);
  out.field("spare_nodes", observed.spare_nodes, "Enough for `confidence` of the time");
  out.field("spare_nodes_if_independent", observed.spare_nodes_if_independent,
            "The same, if nodes failed independently");
}

void describe_spare_choice(json::Object& out, const reliability::SpareChoice& choice,
                           double goodput) {
  out.name("SpareChoice");
  out.field("slice_gpus", choice.geometry.slice_gpus);
  out.field("racks", choice.geometry.racks());
  out.field("spare_racks", choice.geometry.spare_racks);
  out.field("provisioned_gpus", choice.geometry.provisioned_gpus());
  out.field("chance_whole", choice.chance_whole,
            "The share of time in which enough racks can form a slice");
  out.field("goodput_per_gpu_bought", choice.working_share() * goodput,
            "The share of provisioned GPU time that becomes kept training");
  out.field("enough", choice.is_enough, "Whether `chance_whole` reaches `confidence`");
  out.field("asked", choice.is_asked, "Whether it is the layout that was given");
}

void describe_spare_plan(json::Object& out, const SparePlanAnswer& answer) {
  const reliability::SparePlan& plan = answer.plan;
  const std::optional<Geometry>& geometry = answer.request.geometry;
  out.name("SparePlan");
  out.null_unless(geometry.has_value(), [&](json::Object& same) {
    describe_geometry(same, geometry.value_or(Geometry{}));
  });
  out.field("node_gpus", plan.node_gpus);
  out.field("confidence", answer.request.confidence);
  out.field("observed", plan.observed, describe_observed_outages);
  out.field("expected_goodput", answer.expected_goodput, "Of the job while it has all its racks");
  out.field("choices", plan.choices,
            [&](json::Object& row, const reliability::SpareChoice& choice) {
              describe_spare_choice(row, choice, answer.expected_goodput.value_or(1));
            });
  out.field("notes", plan.notes, "Sentences for people");
}

std::string geometry_section(const Json& plan) {
  if (plan.at("racks").is_null()) {
    return "";
  }
  Table table("lrl", {});
  table.add(
      {"Racks", number_at(plan, "/racks"), number_at(plan, "/spare_racks") + " of them spare"});
  table.add({"GPUs provisioned", number_at(plan, "/provisioned_gpus")});
  table.add({"Outside the job", number_at(plan, "/outside_gpus"),
             fmt::format("{} of those provisioned ({} from geometry alone), {} of those active",
                         percent(figure(plan, "/overhead_of_provisioned")),
                         percent(figure(plan, "/geometry_overhead")),
                         percent(figure(plan, "/overhead_of_active")))});
  return fmt::format("{} GPUs in slices of {} of {}\n{}", number_at(plan, "/gpus"),
                     number_at(plan, "/slice_gpus"), number_at(plan, "/domain_gpus"),
                     table.to_string());
}

std::string observed_section(const Json& plan) {
  const Json& seen = plan.at("observed");
  if (seen.is_null()) {
    return "";
  }
  Table table("lrl", {});
  table.add({"Nodes down at once", number_at(seen, "/mean_nodes_down"),
             "on average, and at most " + number_at(seen, "/max_nodes_down")});
  table.add({"Spare nodes needed", number_at(seen, "/spare_nodes"),
             fmt::format("to cover them {:g}% of the time; independent failures would need {}",
                         100 * figure(plan, "/confidence").value_or(0),
                         number_at(seen, "/spare_nodes_if_independent"))});
  return fmt::format("{} of {}, {} to {} UTC\n{}", count_of(count(seen, "/outages"), "outage"),
                     count_of(count(seen, "/nodes"), "node"), printable(minute_of(seen.at("from"))),
                     printable(minute_of(seen.at("to"))), table.to_string());
}

std::string spare_plan_page(const Json& plan) {
  const std::string choices = titled_table(
      figure(plan, "/expected_goodput") ? "Choices, best first"
                                        : "Choices, best first, taking a whole job's goodput as 1",
      {"rrrrrrl",
       {"slice", "racks", "spare", "GPUs bought", "job is whole", "goodput per GPU bought", ""}},
      plan.at("choices"), [](const Json& each) {
        const bool is_enough = each.at("enough").get<bool>();
        return Cells{number_at(each, "/slice_gpus"),
                     number_at(each, "/racks"),
                     number_at(each, "/spare_racks"),
                     number_at(each, "/provisioned_gpus"),
                     fmt::format("{:.2f}%", 100 * figure(each, "/chance_whole").value_or(0)),
                     percent(figure(each, "/goodput_per_gpu_bought")),
                     std::string(is_enough ? "enough" : "too few") +
                         (each.at("asked").get<bool>() ? ", as asked" : "")};
      });
  return join_sections(
      {geometry_section(plan), observed_section(plan), choices, note_lines(plan.at("notes"))}, "");
}

}  // namespace

Question spare_plan_question() {
  return {.name = "plan_spares",
          .path = "/v1/plan/spares",
          .command = "plan spares",
          .summary = "Lay a job out in racks, and say how many spares its outages call for",
          .parameters = {kJobGpus, kDomain, kSlice, kSpareRacks, kConfidence, kFleetNodes,
                         kNodeGpus, kObservedHardware, kOnlyCluster, kFrom, kTo},
          .answer = {answer_spare_plan, describe_spare_plan},
          .tables = drawn_by<spare_plan_page>,
          .needs_events = false};
}

}  // namespace fleetpulse::answers
