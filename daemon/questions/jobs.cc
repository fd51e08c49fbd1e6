#include "daemon/query/finish_times.h"
#include "daemon/questions/parameters.h"
#include "daemon/render/json.h"

namespace fleetpulse::questions {
namespace {

using http::Problem;

constexpr std::int64_t kDefaultPoints = 1000;
constexpr std::int64_t kMaxPoints = 100'000;

/// `state` is where a job stands, or how it ended.
void read_state(const http::Parameters& parameters, query::JobsQuery& query) {
  const std::optional<std::string> state = parameters.text("state");
  if (!state) {
    return;
  }
  query.state = from_name<query::JobState>(*state);
  query.end_state = from_name<EndState>(*state);
  if (!query.state && !query.end_state) {
    std::vector<std::string_view> known(kNames<EndState>.begin(), kNames<EndState>.end());
    known.insert(known.begin(), kNames<query::JobState>.begin(), kNames<query::JobState>.end());
    throw http::unknown_value("state", *state, known);
  }
}

std::string answer_jobs(const Asking& asking) {
  query::JobsQuery query{.cluster = asking.parameters.text("cluster"),
                         .team = asking.parameters.text("team"),
                         .limit = page_size(asking.parameters)};
  read_state(asking.parameters, query);
  if (const std::optional<std::string> cluster = asking.parameters.text("after_cluster")) {
    query.after = {.cluster = *cluster, .job = asking.parameters.text("after_job").value_or("")};
  } else if (asking.parameters.text("after_job")) {
    throw Problem(http::kBadRequest, "after_job needs after_cluster", "after_cluster");
  }
  query::JobsPage page = query::list_jobs(asking.snapshot, query);
  query::add_finish_times(asking.snapshot, page.jobs);
  std::optional<std::string> next;
  if (page.has_more) {
    const query::JobSummary& last = page.jobs.back();
    next = next_page("/v1/jobs", asking.parameters,
                     {{"after_cluster", last.cluster}, {"after_job", last.job}});
  }
  return render::jobs_json(page, next);
}

std::string answer_job(const Asking& asking) {
  const std::string cluster = known_cluster(asking).value();
  const std::string job = asking.parameters.text("job").value();
  const auto points = asking.parameters.integer("points", 1, kMaxPoints).value_or(kDefaultPoints);
  auto detail = query::find_job(asking.snapshot, cluster, job, static_cast<std::size_t>(points));
  if (!detail) {
    throw Problem(http::kNotFound, no_such_job(job, cluster), "job");
  }
  query::add_finish_times(asking.snapshot, {&detail->summary, 1});
  return render::job_json(*detail);
}

}  // namespace

std::vector<Question> about_jobs() {
  return {
      {.path = "/v1/jobs",
       .summary = "List jobs, a page at a time",
       .parameters = {kCluster,
                      {"state", "STATE", "Where a job stands, or how it ended"},
                      {"team", "PATH", "Only this team and those below it"},
                      kLimit,
                      {"after_cluster", "NAME", "With after_job, the last job of the page before"},
                      {"after_job", "ID", "See after_cluster"}},
       .answer = answer_jobs},
      {.path = "/v1/jobs/{cluster}/{job}",
       .summary = "Show a job's attempts, interruptions and throughput",
       .parameters = {{"points", "N", "The most points of history (default 1000)"}},
       .answer = answer_job}};
}

}  // namespace fleetpulse::questions
