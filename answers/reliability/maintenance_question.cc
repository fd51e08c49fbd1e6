#include "answers/reliability/maintenance.h"
#include "answers/reliability/questions.h"

namespace fleetpulse::answers {
namespace {

struct MaintenanceAnswer {
  Dateline when;
  Maintenance work;
};

MaintenanceAnswer answer_maintenance(const Asking& asking) {
  const Selection selection = selection_of(asking);
  return {dateline(asking, selection.range), summarize_maintenance(asking.snapshot, selection)};
}

void describe_maintenance_row(json::Object& out, const reliability::MaintenanceRow& row) {
  out.name("Maintenance");
  out.field("cluster", row.cluster);
  out.field("kind", json::or_null(row.kind));
  out.field("pod", json::or_null(row.pod));
  out.field("count", row.count);
  out.field("p50_s", row.p50_s);
  out.field("p90_s", row.p90_s, "Null with fewer than five");
  out.field("max_s", row.max_s);
  out.field("gpu_hours", row.gpu_hours);
  out.field("without_gpus", row.without_gpus,
            "How many `gpu_hours` leaves out, their GPUs unknown");
}

void describe_maintenance(json::Object& out, const MaintenanceAnswer& answer) {
  describe_dateline(out, answer.when);
  out.field("by_kind", answer.work.by_kind, describe_maintenance_row);
  out.field("by_pod", answer.work.by_pod, describe_maintenance_row);
}

std::string maintenance_page(const Json& document) {
  const Table table("lllrrrrr",
                    {"cluster", "kind", "pod", "count", "P50", "P90", "longest", "GPU-hours"});
  const auto row = [](const Json& each) {
    return Cells{text(each.at("cluster")),
                 text(each.at("kind")),
                 each.at("pod").is_null() ? "all" : text(each.at("pod")),
                 number_at(each, "/count"),
                 duration_at(each, "/p50_s"),
                 duration_at(each, "/p90_s"),
                 duration_at(each, "/max_s"),
                 number_at(each, "/gpu_hours")};
  };
  return dated_page(document,
                    {titled_table("Maintenance by kind", table, document.at("by_kind"), row),
                     titled_table("By pod, slowest first", table, document.at("by_pod"), row)},
                    "No maintenance was reported in this range.");
}

}  // namespace

Question maintenance_question() {
  return {.name = "get_maintenance",
          .path = "/v1/maintenance",
          .command = "maintenance",
          .summary = "Show how long maintenance takes, by kind and pod",
          .parameters = {kOnlyCluster, kFrom, kTo, kLimit},
          .answer = {answer_maintenance, describe_maintenance},
          .tables = drawn_by<maintenance_page>};
}

}  // namespace fleetpulse::answers
