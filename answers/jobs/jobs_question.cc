#include <algorithm>
#include <array>
#include <limits>
#include <set>

#include "answers/activity/descriptions.h"
#include "answers/goodput/descriptions.h"
#include "answers/jobs/questions.h"
#include "answers/jobs/status.h"
#include "answers/jobs/tables.h"
#include "answers/paging.h"
#include "answers/parameters.h"
#include "answers/reliability/descriptions.h"
#include "models/runtime/predictor.h"

namespace fleetpulse::answers {
namespace {

constexpr auto kStateNames = [] {
  std::array<std::string_view, kCount<JobState> + kCount<EndState> + kCount<Health>> all;
  auto* next = std::ranges::copy(kNames<JobState>, all.begin()).out;
  next = std::ranges::copy(kNames<EndState>, next).out;
  std::ranges::copy(kNames<Health>, next);
  return all;
}();

/// The name of a JobState, an EndState or a Health.
struct StateChoice : http::Parameter {
  std::string operator()(const http::Parameters& given) const {
    std::string state = given.text(name).value_or("");
    if (!state.empty() && std::ranges::find(choices, state) == choices.end()) {
      throw http::unknown_value(name, state, choices);
    }
    return state;
  }
};

constexpr StateChoice kState{{.name = "state",
                              .placeholder = "STATE",
                              .help = "Where a job stands, how it ended, or its health",
                              .choices = kStateNames}};
constexpr http::Text kOnlyTeam{"team", "PATH", "Only this team and those below it"};
constexpr http::Text kOnlyUser{"user", "NAME", "Only this user's"};
constexpr http::Text kSearch{
    "search", "TEXT", "Only those with this in their id, workload, run, model, user or team"};
constexpr http::Choice<JobOrder> kJobOrder{
    "sort", "ORDER", "By cluster and id, latest event or most GPUs", JobOrder::kId};
constexpr http::RequiredText kJobId{"job", "ID", "The job's id"};
constexpr http::Text kAfterCluster{"after_cluster", "NAME",
                                   "The cluster of the last job of the page before"};
constexpr http::Text kAfterJob{"after_job", "ID", "The last job of the page before"};
constexpr http::Integer kPoints{"points", "The most points in the history", {1, 100'000}, 1000};

template <class Job>
struct JobsAnswer {
  std::optional<Time> as_of;
  std::string currency;
  std::vector<Job> jobs;
  std::optional<std::string> next;
};

void require_health(const state::Snapshot& snapshot, Health health, JobsQuery& query) {
  query.state = JobState::kRunning;
  JobsQuery unpaged = query;
  unpaged.offset = 0;
  unpaged.limit = std::numeric_limits<std::size_t>::max();
  std::vector<JobSummary> running = list_jobs(snapshot, unpaged).jobs;
  add_health(snapshot, running);
  std::set<std::pair<std::string, std::string>> wanted;
  for (const JobSummary& job : running) {
    if (job.health && job.health->health == health) {
      wanted.emplace(job.cluster, job.job);
    }
  }
  query.is_wanted = [wanted = std::move(wanted)](const JobSummary& job) {
    return wanted.contains({job.cluster, job.job});
  };
}

JobsAnswer<JobSummary> answer_jobs(const Asking& asking) {
  const http::Parameters& given = asking.parameters;
  JobsQuery query{.cluster = kOnlyCluster(given),
                  .team = kOnlyTeam(given),
                  .user = kOnlyUser(given),
                  .search = kSearch(given),
                  .order = *kJobOrder(given),
                  .offset = list_offset(given),
                  .limit = page_size(given)};
  const std::string state = kState(given);
  query.state = from_name<JobState>(state);
  query.end_state = from_name<EndState>(state);
  if (const std::optional<std::string> cluster = kAfterCluster(given)) {
    query.after = {.cluster = *cluster, .job = kAfterJob(given).value_or("")};
  } else if (kAfterJob(given)) {
    throw http::Problem(http::kBadRequest, "after_job needs after_cluster", "after_cluster");
  }
  if (const std::optional<Health> health = from_name<Health>(state)) {
    require_health(asking.snapshot, *health, query);
  }
  JobsPage page = list_jobs(asking.snapshot, query);
  add_status(asking.snapshot, page.jobs);
  add_usage(asking.snapshot, page.jobs);
  std::optional<std::string> next;
  if (page.has_more) {
    const JobSummary& last = page.jobs.back();
    next = next_page("/v1/jobs", given,
                     query.order == JobOrder::kId && query.offset == 0
                         ? http::Fields{{"after_cluster", last.cluster}, {"after_job", last.job}}
                         : http::Fields{{"offset", std::to_string(query.offset + query.limit)}});
  }
  return {.as_of = as_of(asking.snapshot), .jobs = std::move(page.jobs), .next = next};
}

JobDetail answer_job(const Asking& asking) {
  const std::string cluster = known_cluster(asking).value();
  const std::string job = asking.parameters.text("job").value();
  auto detail = find_job(asking.snapshot, cluster, job,
                         static_cast<std::size_t>(*kPoints(asking.parameters)));
  if (!detail) {
    throw http::Problem(http::kNotFound, no_such_job(job, cluster), "job");
  }
  add_status(asking.snapshot, {&detail->summary, 1});
  return *std::move(detail);
}

JobsAnswer<JobDetail> answer_job_anywhere(const Asking& asking) {
  const state::Snapshot& snapshot = asking.snapshot;
  const std::string job = kJobId(asking.parameters);
  const std::optional<std::string> only = known_cluster(asking);
  const auto points = static_cast<std::size_t>(*kPoints(asking.parameters));
  JobsAnswer<JobDetail> answer{as_of(snapshot), snapshot.site->currency};
  for (const auto& [cluster, unused] : snapshot.clusters) {
    if (auto detail = only.value_or(cluster) == cluster ? find_job(snapshot, cluster, job, points)
                                                        : std::nullopt) {
      detail->drop_earlier_jobs();
      add_status(snapshot, {&detail->summary, 1});
      answer.jobs.push_back(*std::move(detail));
    }
  }
  if (answer.jobs.empty()) {
    throw http::Problem(http::kNotFound, describe_unknown_job(snapshot, job, only), "job");
  }
  return answer;
}

/// Only those that are present, as in an event.
void describe_descriptors(json::Object& out, const Descriptors& descriptors) {
  out.name("Descriptors");
  for_each_descriptor([&]<class Value>(std::string_view name, Value Descriptors::* member) {
    const Value& value = descriptors.*member;
    if constexpr (std::is_same_v<Value, std::optional<double>>) {
      out.field_if_present(name, value);
    } else {
      out.field_if_present(name, is_present(value) ? &value : nullptr);
    }
  });
}

void describe_finish(json::Object& out, const Finish& finish) {
  out.name("Finish");
  out.field("p10", finish.p10);
  out.field("p50", finish.p50, "The median. It should end between `p10` and `p90` 8 times in 10");
  out.field("p90", finish.p90);
  out.field("basis", from_name<runtime::Basis>(finish.basis).value_or(runtime::Basis{}),
            "`progress` if by its own steps");
  out.field("hits_limit", finish.hits_limit, "Whether its time limit will likely stop it first");
}

void describe_expected_start(json::Object& out, const ExpectedStart& start) {
  out.name("ExpectedStart");
  out.field("p10", start.p10);
  out.field("p50", start.p50, "The median. It should start between `p10` and `p90` 8 times in 10");
  out.field("p90", start.p90);
}

void describe_job_summary(json::Object& out, const JobSummary& job) {
  out.name("JobSummary");
  out.field("cluster", job.cluster);
  out.field("job", job.job);
  out.field("state", job.state,
            "`silent` if it never ended, but is unheard of and no longer charged");
  out.field("end_state", job.end_state);
  const JobHealth health = job.health.value_or(JobHealth{});
  out.field("health", json::known_if(job.health.has_value(), health.health),
            "Null unless it is running, and has enough steps or samples to be judged");
  out.field("last_work", health.since, "Of a hung or idle job");
  out.field("speed_ratio", health.speed_ratio, "A slow job's speed over its usual speed");
  out.field("suspect_gpu", health.suspect_gpu, describe_gpu_name,
            "Of a hung job: the GPU whose samples differ from the rest");
  const JobWait wait = job.wait.value_or(JobWait{});
  out.field("waiting_since", json::known_if(job.wait.has_value(), wait.since));
  out.field("wait_reason", json::or_null(wait.reason), "In the scheduler's own words");
  out.field("expected_start", wait.start, describe_expected_start,
            "Of a job that waits for a known pool");
  out.field("scheduler_expected_start", wait.schedulers_start, "When Slurm expects it to start");
  out.field("attempt_count", job.attempts);
  out.field("started", job.started, "Of the latest attempt");
  out.field("last_event", job.last_event);
  out.field("step", job.step);
  out.field("throughput", job.throughput, "In `unit` per second");
  out.field("finish", job.finish, describe_finish, "When a running job is expected to end");
  out.field("unit", json::or_null(job.descriptors.unit).value_or(kDefaultUnit));
  out.field("descriptors", job.descriptors, describe_descriptors,
            "The latest that its events stated");
  out.field("mfu", job.mfu, "Model FLOPs utilisation at `throughput`, of the dense 16-bit peak");
  describe_usage(out, job.usage, job.allocated);
  out.field("unused_gpu_count",
            job.unused_gpus ? std::optional{job.unused_gpus->size()} : std::nullopt,
            "Held by its latest attempt, and never used");
}

void describe_jobs(json::Object& out, const JobsAnswer<JobSummary>& answer) {
  describe_as_of(out, answer.as_of);
  out.field("jobs", answer.jobs, describe_job_summary);
  describe_next(out, answer.next);
}

void describe_attempt(json::Object& out, const AttemptDetail& detail) {
  const goodput::Attempt& attempt = detail.attempt;
  const goodput::Ending end = attempt.end.value_or(goodput::Ending{});
  out.name("Attempt");
  out.field("started", attempt.start);
  out.field("ended", json::known_if(attempt.end.has_value(), end.stop.time));
  out.field("state", json::known_if(attempt.end.has_value(), end.state));
  out.field("reason", json::or_null(end.reason));
  out.field("node", json::or_null(end.stop.node), "The node that its end says failed");
  out.field("failure", end.stop.failure, describe_failure);
  out.field("throughput", end.throughput, "As its end stated it");
  out.field("descriptors", attempt.descriptors, describe_descriptors);
  out.field(
      "sizes", attempt.sizes,
      [](json::Object& each, const goodput::Size& size) {
        each.field("from", size.from);
        each.field("gpus", size.gpus);
      },
      "Its GPU count, and each change to it");
  out.field(
      "placements", attempt.placements,
      [](json::Object& each, const goodput::Placement& placement) {
        each.field("from", placement.from);
        each.field("nodes", placement.nodes);
      },
      "Its nodes, and each change to them");
  out.field("cost", detail.cost, "Of its GPU time, at the configured prices");
  describe_ledger(out, detail.totals);
  describe_usage(out, detail.usage, detail.totals.allocated);
}

void describe_job_interruption(json::Object& out, const InterruptionDetail& detail) {
  const goodput::Interruption& interruption = detail.interruption;
  out.name("Interruption");
  out.field("time", interruption.time);
  out.field("attempt", detail.attempt, "A position in `attempts`");
  out.field("kind", interruption.kind,
            "The attempt ended, restarted in its allocation, or trained on without some GPUs");
  out.field("cause", interruption.cause);
  out.field("infrastructure", interruption.infrastructure);
  out.field("fault", interruption.fault, describe_fault, "The one to blame");
  out.field("failure", interruption.failure, describe_failure);
  out.object("cost_gpu_hours", [&](json::Object& cost) {
    using enum goodput::Bucket;
    goodput::GpuTime total = 0;
    for (const goodput::Bucket bucket : {kRecovery, kLost, kDegraded, kStartup}) {
      cost.field(name_of(bucket), goodput::to_gpu_hours(detail.cost[bucket]));
      total += detail.cost[bucket];
    }
    cost.field("total", goodput::to_gpu_hours(total));
    cost.field("estimated", detail.estimated_gpu_hours,
               "The assumed loss of a job that reports no progress. Not part of `total`");
  });
}

void describe_throughput_point(json::Object& out, const goodput::ThroughputPoint& point) {
  out.name("ThroughputPoint");
  out.field("time", point.time);
  out.field("step", point.step);
  out.field("throughput", point.throughput);
  out.field("steps_per_s", point.steps_per_s);
  out.field("gpu_util", point.gpu_util);
}

void describe_job_anywhere(json::Object& out, const JobsAnswer<JobDetail>& answer) {
  describe_as_of(out, answer.as_of);
  out.field("currency", json::or_null(answer.currency));
  out.field(
      "jobs", answer.jobs,
      [](json::Object& each, const JobDetail& job) {
        describe_job(each, job);
        each.name("FoundJob");
      },
      "The latest job with the id in each cluster");
}

}  // namespace

void describe_job(json::Object& out, const JobDetail& job) {
  describe_job_summary(out, job.summary);
  out.name("Job");  // Replaces the summary's name.
  out.field("ledger", job.totals, describe_ledger, "Of all its attempts together");
  out.field("cost", job.cost(), "Of all its GPU time. Null if any of that has no price");
  out.field("unused_gpus", job.summary.unused_gpus, describe_gpu_name,
            "Held by its latest attempt for 10 sampled minutes, and used for one at most");
  out.field("attempts", job.attempts, describe_attempt);
  out.field("interruptions", job.interruptions, describe_job_interruption);
  out.field("throughput_history", job.throughput_history, describe_throughput_point);
}

Question jobs_question() {
  return {.name = "list_jobs",
          .path = "/v1/jobs",
          .command = "jobs",
          .summary = "List jobs, a page at a time",
          .parameters = {kOnlyCluster, kState, kOnlyTeam, kOnlyUser, kSearch, kJobOrder, kLimit,
                         kListOffset, kAfterCluster, kAfterJob},
          .answer = {answer_jobs, describe_jobs},
          .tables = jobs_table,
          .defaults_for_people = {{"sort", "recent"}, {"limit", "30"}}};
}

Question job_anywhere_question() {
  return {.name = "find_job",
          .path = "/v1/job",
          .command = "job",
          .summary = "Show how a job is doing, what it lost and what it has cost",
          .parameters = {kJobId, kOnlyCluster, kPoints},
          .answer = {answer_job_anywhere, describe_job_anywhere},
          .tables = job_screens,
          .defaults_for_people = {{"points", "1"}},
          .is_quick = true};
}

Question job_question() {
  return {.name = "get_job",
          .path = "/v1/jobs/{cluster}/{job}",
          .summary = "Show a job's attempts, interruptions and throughput",
          .parameters = {kPoints},
          .answer = {answer_job, describe_job},
          .is_quick = true};
}

}  // namespace fleetpulse::answers
