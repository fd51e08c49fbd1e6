#include <fmt/core.h>

#include "answers/activity/descriptions.h"
#include "answers/reliability/questions.h"
#include "answers/reliability/stragglers.h"

namespace fleetpulse::answers {
namespace {

struct StragglersAnswer {
  std::optional<Time> as_of;
  Stragglers found;
};

StragglersAnswer answer_stragglers(const Asking& asking) {
  return {as_of(asking.snapshot), find_stragglers(asking.snapshot, selection_of(asking))};
}

void describe_straggler(json::Object& out, const Straggler& job) {
  out.name("Straggler");
  out.field("cluster", job.cluster);
  out.field("job", job.job);
  out.field("trouble", job.trouble);
  out.field("gpus", job.gpus);
  out.field("speed_ratio", job.speed_ratio, "Its speed over its usual speed; 0 if it is hung");
  out.field("basis", job.basis,
            "Whose pace it is compared with, or `activity` for its GPUs' samples");
  out.field("last_progress", job.last_progress);
  out.field("burning_gpus", job.burning_gpus(), "GPU-hours wasted each hour");
  out.field("burned_gpu_hours", job.burned_gpu_hours, "Wasted since it hung");
  out.field("money_per_hour", job.money_per_hour, "The price of `burning_gpus`");
  out.field("suspect_gpu", job.suspect_gpu, describe_gpu_name,
            "Whose samples differ from the rest");
  describe_job_labels(out, job.labels);
}

void describe_stragglers(json::Object& out, const StragglersAnswer& answer) {
  describe_as_of(out, answer.as_of);
  for (const Trouble trouble : all_values<Trouble>()) {
    out.field(name_of(trouble), answer.found.totals[trouble],
              [](json::Object& sum, const TroubleTotals& totals) {
                sum.field("jobs", totals.jobs);
                sum.field("gpus", totals.gpus);
                sum.field("burning_gpus", totals.burning_gpus);
              });
  }
  out.field("jobs", answer.found.jobs, describe_straggler);
}

std::string stragglers_page(const Json& document) {
  const std::string title = fmt::format(
      "{} hung and {} slow, burning {} GPU-hours an hour", number_at(document, "/hung/jobs"),
      number_at(document, "/slow/jobs"),
      number(*figure(document, "/hung/burning_gpus") + *figure(document, "/slow/burning_gpus")));
  const Table table("lllrrllrrrl",
                    {"cluster", "job", "trouble", "GPUs", "speed", "against", "last progress",
                     "GPUs burning", "GPU-hours", "cost an hour", ""});
  const auto row = [](const Json& job) {
    return Cells{text(job.at("cluster")),
                 text(job.at("job")),
                 text(job.at("trouble")),
                 number_at(job, "/gpus"),
                 percent(figure(job, "/speed_ratio")),
                 text(job.at("basis")),
                 minute_of(job.at("last_progress")),
                 number_at(job, "/burning_gpus"),
                 number_at(job, "/burned_gpu_hours"),
                 number_at(job, "/money_per_hour"),
                 suspect_phrase(job)};
  };
  return dated_page(document, {titled_table(title, table, document.at("jobs"), row)},
                    "No running job is hung or slow.");
}

}  // namespace

Question stragglers_question() {
  return {.name = "list_stragglers",
          .path = "/v1/stragglers",
          .command = "stragglers",
          .summary = "List the running jobs that have hung or slowed down",
          .parameters = {kOnlyCluster, kLimit},
          .answer = {answer_stragglers, describe_stragglers},
          .tables = drawn_by<stragglers_page>};
}

}  // namespace fleetpulse::answers
