#include "answers/goodput/descriptions.h"
#include "answers/jobs/job_timeline.h"
#include "answers/jobs/questions.h"
#include "answers/parameters.h"

namespace fleetpulse::answers {
namespace {

constexpr http::Text kTimelineTo{"to", "TIME", "Where it ends"};

JobTimeline answer_timeline(const Asking& asking) {
  const std::string cluster = known_cluster(asking).value_or("");
  const std::string job = asking.parameters.text("job").value_or("");
  const auto [from, to] = bounds(asking);
  auto timeline = job_timeline(asking.snapshot, cluster, job,
                               {from.value_or(kDistantPast), to.value_or(kDistantFuture)});
  if (!timeline) {
    throw http::Problem(http::kNotFound, no_such_job(job, cluster), "job");
  }
  return *std::move(timeline);
}

void describe_period(json::Object& out, const std::pair<Time, goodput::Totals>& period) {
  out.field("from", period.first);
  out.field("gpu_hours", period.second, describe_gpu_hours);
}

void describe_checkpoint(json::Object& out, const Checkpoint& checkpoint) {
  out.field("time", checkpoint.time, "When it was complete");
  out.field("step", checkpoint.step);
}

void describe_timeline(json::Object& out, const JobTimeline& timeline) {
  out.name("Timeline");
  out.null_unless(!timeline.range.empty(), [&](json::Object& ran) {
    ran.field("from", timeline.range.from, "Null if the job did not run in the range");
    ran.field("to", timeline.range.to);
    ran.field("period_s", timeline.period);
  });
  const std::vector<std::pair<Time, goodput::Totals>> periods{timeline.periods.begin(),
                                                              timeline.periods.end()};
  out.field("periods", periods, describe_period, "Those without GPU time may be absent");
  out.field("checkpoint_count", timeline.checkpoint_count);
  out.field("checkpoints", timeline.checkpoints, describe_checkpoint, "The last of each period");
}

}  // namespace

Question job_timeline_question() {
  return {.name = "get_timeline",
          .path = "/v1/timelines/{cluster}/{job}",
          .summary = "Show a job's ledger over time, and its checkpoints",
          .parameters = {kFrom, kTimelineTo},
          .answer = {answer_timeline, describe_timeline},
          .is_quick = true};
}

}  // namespace fleetpulse::answers
