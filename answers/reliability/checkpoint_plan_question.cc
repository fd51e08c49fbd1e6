#include <fmt/core.h>

#include "answers/reliability/checkpoint_plan.h"
#include "answers/reliability/questions.h"
#include "models/reliability/cluster_nodes.h"

namespace fleetpulse::answers {
namespace {

constexpr http::Between<double> kSeconds{0.001, 1e10};

constexpr http::Number kGpus{"gpus", "N", "The size of the job", {1, kMaxPlannedGpus}};
constexpr http::Number kWrite{"write_s", "SECONDS", "How long a checkpoint blocks (default 60)",
                              kSeconds};
constexpr http::Number kRestart{
    "restart_s", "SECONDS", "From a failure to training (default 300)", {0, kSeconds.most}};
constexpr http::Number kInterval{"interval_s", "SECONDS", "An interval to compare with the best",
                                 kSeconds};
constexpr http::Number kMtbi{
    "mtbi_gpu_hours", "N", "The failure rate, in place of the observed one", {1, 1e10}};
constexpr http::Number kNodeFailureRate{
    "failures_per_1000_node_days", "N", "The failure rate, by node", {0.001, 1e6}};
constexpr http::Number kMtbf{
    "mtbf_s", "SECONDS", "The failure rate, as the whole job's time between failures", kSeconds};
constexpr http::Number kGpusPerNode{"node_gpus",
                                    "N",
                                    "GPUs in a node, for a rate by node",
                                    {1, kMaxDomainGpus},
                                    reliability::kUsualGpusPerNode};

/// The job's time between failures, from whichever form of the failure rate is given.
std::optional<double> given_mtbf_s(const http::Parameters& given, std::optional<double> gpus) {
  const std::optional mtbf_s = kMtbf(given);
  std::optional mtbi_gpu_hours = kMtbi(given);
  const std::optional per_1000_days = kNodeFailureRate(given);
  if ((mtbf_s ? 1 : 0) + (mtbi_gpu_hours ? 1 : 0) + (per_1000_days ? 1 : 0) > 1) {
    throw http::Problem(http::kBadRequest,
                        "give only one of mtbf_s, mtbi_gpu_hours and failures_per_1000_node_days",
                        mtbf_s ? "mtbf_s" : "mtbi_gpu_hours");
  }
  const double node_gpus = *kGpusPerNode(given);
  if (per_1000_days) {
    mtbi_gpu_hours = 1000 * to_hours(kDay) * node_gpus / *per_1000_days;
  }
  if (!mtbi_gpu_hours) {
    return mtbf_s;
  }
  if (!gpus) {
    throw http::Problem(http::kBadRequest, "a rate for each GPU or node needs the size of the job",
                        "gpus");
  }
  return *mtbi_gpu_hours / *gpus * to_seconds(kHour);
}

struct CheckpointPlanAnswer {
  CheckpointRequest request;
  CheckpointPlan plan;
};

CheckpointPlanAnswer answer_checkpoint_plan(const Asking& asking) {
  const http::Parameters& given = asking.parameters;
  const std::optional gpus = kGpus(given);
  const CheckpointRequest request{.gpus = gpus,
                                  .mtbf_s = given_mtbf_s(given, gpus),
                                  .write_s = kWrite(given),
                                  .restart_s = kRestart(given),
                                  .interval_s = kInterval(given),
                                  .hardware = observed_hardware(asking)};
  if (!request.mtbf_s && asking.snapshot.clusters.empty()) {
    throw http::Problem(
        http::kBadRequest,
        "with no events to go on, a failure rate is needed, such as 50000 GPU-hours",
        "mtbi_gpu_hours");
  }
  return {request, plan_checkpoints(asking.snapshot, selection_of(asking), request)};
}

void describe_schedule(json::Object& out, const reliability::CheckpointedJob& job) {
  out.field("mtbf_s", job.mtbf_s, "The whole job's time between failures");
  out.field("write_s", job.write_s, "How long a save blocks training");
  out.field("restart_s", job.restart_s, "From a failure until training goes on");
  out.field("interval_s", job.best_interval_s(), "The interval that wastes least");
  out.field("expected_goodput", job.goodput(job.best_interval_s()), "At `interval_s`");
}

void describe_checkpoint_advice(json::Object& out, const CheckpointAdvice& advice) {
  out.name("CheckpointAdvice");
  out.field("cluster", advice.cluster);
  out.field("job", advice.job);
  out.field("gpus", advice.gpus);
  describe_schedule(out, advice.model);
  out.field("current_interval_s", advice.interval_s);
  out.field("current_goodput", advice.model.goodput(advice.interval_s), "At `current_interval_s`");
  out.field("saving_gpu_hours_per_day", advice.saving_gpu_hours_per_day,
            "If it saved every `interval_s` instead");
}

void describe_checkpoint_plan(json::Object& out, const CheckpointPlanAnswer& answer) {
  const auto& [request, plan] = answer;
  const reliability::CheckpointedJob job =
      plan.model.value_or(reliability::CheckpointedJob{1, 1, 1});
  out.name("CheckpointPlan");
  out.field("gpus", request.gpus);
  out.null_unless(plan.model.has_value(),
                  [&](json::Object& same) { describe_schedule(same, job); });
  out.field("current_interval_s", request.interval_s);
  out.field("current_goodput", json::known_if(plan.model && request.interval_s,
                                              job.goodput(request.interval_s.value_or(1))));
  out.field("jobs", plan.jobs, describe_checkpoint_advice);
  out.field("notes", plan.notes, "Sentences for people");
}

std::string checkpoint_plan_page(const Json& plan) {
  Table table("ll", {});
  if (figure(plan, "/interval_s")) {
    table.add({"Checkpoint every", fmt::format("{} ({} s)", duration_at(plan, "/interval_s"),
                                               number_at(plan, "/interval_s"))});
    table.add({"Expected goodput", percent(figure(plan, "/expected_goodput"))});
    if (const auto current = figure(plan, "/current_goodput")) {
      table.add({"Every " + duration_at(plan, "/current_interval_s"), percent(current)});
    }
    table.add({"Given", fmt::format("a failure every {}, {} to write and {} to restart",
                                    duration_at(plan, "/mtbf_s"), duration_at(plan, "/write_s"),
                                    duration_at(plan, "/restart_s"))});
  }
  const std::string jobs = titled_table(
      "Running jobs, by what a better interval would save",
      {"llrrrrrr",
       {"cluster", "job", "GPUs", "fails every", "write", "interval", "best", "GPU-hours a day"}},
      plan.at("jobs"), [](const Json& job) {
        return Cells{text(job.at("cluster")),         text(job.at("job")),
                     number_at(job, "/gpus"),         duration_at(job, "/mtbf_s"),
                     duration_at(job, "/write_s"),    duration_at(job, "/current_interval_s"),
                     duration_at(job, "/interval_s"), number_at(job, "/saving_gpu_hours_per_day")};
      });
  return join_sections({table.to_string(), jobs, note_lines(plan.at("notes"))},
                       "No running job has reported two checkpoints. Give --gpus to plan for one.");
}

}  // namespace

Question checkpoint_plan_question() {
  return {.name = "plan_checkpoint",
          .path = "/v1/plan/checkpoint",
          .command = "plan checkpoint",
          .summary = "Say how often to checkpoint, and what running jobs would save by it",
          .parameters = {kGpus, kWrite, kRestart, kInterval, kMtbi, kNodeFailureRate, kMtbf,
                         kGpusPerNode, kObservedHardware, kOnlyCluster, kLimit},
          .answer = {answer_checkpoint_plan, describe_checkpoint_plan},
          .tables = drawn_by<checkpoint_plan_page>,
          .needs_events = false};
}

}  // namespace fleetpulse::answers
