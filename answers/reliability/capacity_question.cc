#include <fmt/core.h>

#include <algorithm>

#include "answers/reliability/capacity.h"
#include "answers/reliability/questions.h"
#include "models/reliability/hostlist.h"

namespace fleetpulse::answers {
namespace {

using reliability::Capacity;
using reliability::GpuUse;

struct CapacityAnswer {
  std::optional<Time> as_of;
  std::vector<Capacity> clusters;
};

CapacityAnswer answer_capacity(const Asking& asking) {
  return {as_of(asking.snapshot), capacity_now(asking.snapshot, selection_of(asking))};
}

void describe_gpu_use(json::Object& out, const EnumMap<GpuUse, double>& gpus) {
  out.name("GpuUse");
  for (const GpuUse use : all_values<GpuUse>()) {
    out.field(name_of(use), gpus[use]);
  }
}

void describe_domain(json::Object& out, const reliability::Domain& domain) {
  out.name("Domain");
  out.field("rack", domain.rack);
  out.field("gpus", domain.gpus, describe_gpu_use);
  out.field("spare_gpus_left", std::max(domain.margin_gpus, 0.), "Working GPUs beyond a slice");
  out.field("can_form_slice", domain.margin_gpus >= 0);
  out.field("nodes_down", json::or_null(reliability::to_hostlist(domain.nodes_out)),
            "Those that are broken or drained, as a Slurm hostlist");
}

void describe_capacity(json::Object& out, const Capacity& cluster) {
  out.name("Capacity");
  out.field("cluster", cluster.cluster);
  out.field(
      "gpus", cluster.gpus, describe_gpu_use,
      "A free GPU is `spare` if its domain has more working GPUs than a slice, and else `idle`");
  out.field("slice_gpus", json::known_if(cluster.slice_gpus > 0, cluster.slice_gpus),
            "The working GPUs that a job needs of each NVLink domain");
  out.null_unless(cluster.domain_count > 0, [&](json::Object& same) {
    same.field("domain_count", cluster.domain_count);
    same.field("broken_domains", cluster.broken_domains, "Those that cannot form a slice");
    same.field("exhausted_domains", cluster.exhausted_domains,
               "Those that lose their slice at the next failure");
  });
  out.field("spare_racks", cluster.spare_racks, "Domains that can form a slice and hold no job");
  out.field("domains", cluster.domains, describe_domain);
}

void describe_capacity_answer(json::Object& out, const CapacityAnswer& answer) {
  describe_as_of(out, answer.as_of);
  out.field("clusters", answer.clusters, describe_capacity);
}

/// `name`, the GPUs in each use, then `rest`.
Cells gpu_row(const Json& name, const Json& item, const Cells& rest) {
  Cells cells{text(name)};
  for (const std::string_view use : kNames<GpuUse>) {
    cells.push_back(number_at(item, fmt::format("/gpus/{}", use)));
  }
  cells.insert(cells.end(), rest.begin(), rest.end());
  return cells;
}

std::string capacity_page(const Json& document) {
  std::vector<std::string> sections{titled_table(
      "GPUs",
      {"lrrrrrrrr",
       {"cluster", "allocated", "idle", "spare", "down", "domains", "out of spares", "no slice",
        "spare racks"}},
      document.at("clusters"), [](const Json& each) {
        return gpu_row(each.at("cluster"), each,
                       {number_at(each, "/domain_count"), number_at(each, "/exhausted_domains"),
                        number_at(each, "/broken_domains"), number_at(each, "/spare_racks")});
      })};
  for (const Json& cluster : document.at("clusters")) {
    sections.push_back(titled_table(
        "Domains in " + text(cluster.at("cluster")) + ", fewest spares first",
        {"lrrrrrl", {"rack", "allocated", "idle", "spare", "down", "spares left", "nodes down"}},
        cluster.at("domains"), [](const Json& each) {
          const bool is_whole = each.at("can_form_slice").get<bool>();
          return gpu_row(each.at("rack"), each,
                         {is_whole ? number_at(each, "/spare_gpus_left") : "no slice",
                          text(each.at("nodes_down"))});
        }));
  }
  return dated_page(
      document, sections,
      "No cluster's GPUs are known: send node.state events, or configure a rack file.");
}

}  // namespace

Question capacity_question() {
  return {.name = "get_spares",
          .path = "/v1/spares",
          .command = "spares",
          .summary = "Show GPUs allocated, idle, spare and down, and each domain's spares",
          .parameters = {kOnlyCluster, kLimit},
          .answer = {answer_capacity, describe_capacity_answer},
          .tables = drawn_by<capacity_page>};
}

}  // namespace fleetpulse::answers
