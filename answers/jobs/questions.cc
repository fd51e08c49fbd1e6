#include "answers/json.h"
#include "answers/parameters.h"
#include "answers/prediction/finish_times.h"

namespace fleetpulse::answers {
namespace {

using http::Problem;

constexpr std::int64_t kDefaultPoints = 1000;
constexpr std::int64_t kMaxPoints = 100'000;

/// `state` is where a job stands, or how it ended.
void read_state(const http::Parameters& parameters, JobsQuery& query) {
  const std::optional<std::string> state = parameters.text("state");
  if (!state) {
    return;
  }
  query.state = from_name<JobState>(*state);
  query.end_state = from_name<EndState>(*state);
  if (!query.state && !query.end_state) {
    std::vector<std::string_view> known(kNames<EndState>.begin(), kNames<EndState>.end());
    known.insert(known.begin(), kNames<JobState>.begin(), kNames<JobState>.end());
    throw http::unknown_value("state", *state, known);
  }
}

std::string answer_jobs(const Asking& asking) {
  JobsQuery query{.cluster = asking.parameters.text("cluster"),
                  .team = asking.parameters.text("team"),
                  .limit = page_size(asking.parameters)};
  read_state(asking.parameters, query);
  if (const std::optional<std::string> cluster = asking.parameters.text("after_cluster")) {
    query.after = {.cluster = *cluster, .job = asking.parameters.text("after_job").value_or("")};
  } else if (asking.parameters.text("after_job")) {
    throw Problem(http::kBadRequest, "after_job needs after_cluster", "after_cluster");
  }
  JobsPage page = list_jobs(asking.snapshot, query);
  add_finish_times(asking.snapshot, page.jobs);
  std::optional<std::string> next;
  if (page.has_more) {
    const JobSummary& last = page.jobs.back();
    next = next_page("/v1/jobs", asking.parameters,
                     {{"after_cluster", last.cluster}, {"after_job", last.job}});
  }
  return jobs_json(page, next);
}

std::string answer_job(const Asking& asking) {
  const std::string cluster = known_cluster(asking).value();
  const std::string job = asking.parameters.text("job").value();
  const auto points = asking.parameters.integer("points", 1, kMaxPoints).value_or(kDefaultPoints);
  auto detail = find_job(asking.snapshot, cluster, job, static_cast<std::size_t>(points));
  if (!detail) {
    throw Problem(http::kNotFound, no_such_job(job, cluster), "job");
  }
  add_finish_times(asking.snapshot, {&detail->summary, 1});
  return job_json(*detail);
}

}  // namespace

std::vector<Question> about_page();  // TRANSITION
std::vector<Question> about_jobs() {
  return {
      about_page()[0],
      about_page()[1],
      {.name = "list_jobs",
       .path = "/v1/jobs",
       .summary = "List jobs, a page at a time",
       .parameters = {kCluster,
                      {"state", "STATE", "Where a job stands, or how it ended"},
                      {"team", "PATH", "Only this team and those below it"},
                      kLimit,
                      {"after_cluster", "NAME", "With after_job, the last job of the page before"},
                      {"after_job", "ID", "See after_cluster"}},
       .answer = answer_jobs},
      {.name = "get_job",
       .path = "/v1/jobs/{cluster}/{job}",
       .summary = "Show a job's attempts, interruptions and throughput",
       .parameters = {{"points", "N", "The most points of history (default 1000)"}},
       .answer = answer_job}};
}

}  // namespace fleetpulse::answers
