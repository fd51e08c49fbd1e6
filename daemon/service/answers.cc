#include "daemon/service/answers.h"

#include <fmt/core.h>

#include <algorithm>
#include <limits>
#include <vector>

#include "connectors/formats/time_parser.h"
#include "daemon/http/url.h"
#include "daemon/render/json.h"

namespace fleetpulse::service {
namespace {

using http::Parameters;
using http::Problem;
using pipeline::Snapshot;

constexpr std::int64_t kDefaultPage = 100;
constexpr std::int64_t kMaxPage = 1000;
constexpr std::int64_t kDefaultPoints = 1000;
constexpr std::int64_t kMaxPoints = 100'000;

std::optional<Time> time_parameter(const Parameters& parameters, const std::string& name,
                                   std::string_view time_zone) {
  const std::optional<std::string> text = parameters.text(name);
  if (!text) {
    return std::nullopt;
  }
  std::optional<Time> time = formats::parse_time(*text, time_zone);
  if (const std::size_t space = text->rfind(' '); !time && space != std::string::npos) {
    // An offset's unescaped `+` arrives as a space.
    time = formats::parse_time(std::string(*text).replace(space, 1, "+"), time_zone);
  }
  if (!time) {
    throw Problem(
        http::kBadRequest,
        fmt::format("'{}' is not a time such as 2026-03-01 or 2026-03-01T10:00:00Z", *text), name);
  }
  return time;
}

std::size_t page_size(const Parameters& parameters) {
  return static_cast<std::size_t>(parameters.integer("limit", 1, kMaxPage).value_or(kDefaultPage));
}

std::string no_such_cluster(const Snapshot& snapshot, std::string_view cluster) {
  std::vector<std::string_view> known;
  known.reserve(snapshot.clusters.size());
  for (const auto& [name, unused] : snapshot.clusters) {
    known.emplace_back(name);
  }
  return fmt::format("no cluster '{}' is known{}", cluster, http::suggestion(cluster, known));
}

/// The `cluster` parameter, which must name one that is known.
std::optional<std::string> known_cluster(const Snapshot& snapshot, const Parameters& parameters) {
  std::optional<std::string> cluster = parameters.text("cluster");
  if (cluster && !snapshot.clusters.contains(*cluster)) {
    throw Problem(http::kNotFound, no_such_cluster(snapshot, *cluster), "cluster");
  }
  return cluster;
}

std::string no_such_job(std::string_view job, const std::optional<std::string>& cluster) {
  return fmt::format("no job '{}' is known{}", job,
                     cluster ? fmt::format(" in cluster '{}'", *cluster) : "");
}

/// Why a report is empty, where that may be a slip of the user's.
std::vector<std::string> notes_on(const query::Report& report, const Snapshot& snapshot,
                                  const query::ReportQuery& query) {
  if (snapshot.clusters.empty()) {
    return {"there are no events yet"};
  }
  if (query.cluster && !snapshot.clusters.contains(*query.cluster)) {
    return {no_such_cluster(snapshot, *query.cluster)};
  }
  const auto holds_job = [&](const auto& cluster) {
    return query.cluster.value_or(cluster.first) == cluster.first &&
           query::find_job(snapshot, cluster.first, *query.job, 1);
  };
  if (query.job && report.figures.totals == goodput::Totals{} &&
      std::ranges::none_of(snapshot.clusters, holds_job)) {
    return {no_such_job(*query.job, query.cluster)};
  }
  return {};
}

/// `state` is where a job stands, or how it ended.
void read_state(const Parameters& parameters, query::JobsQuery& query) {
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

std::string next_page(std::string_view path, const Parameters& parameters, http::Fields cursor) {
  cursor.insert(parameters.values().begin(), parameters.values().end());
  return http::with_query(path, cursor);
}

}  // namespace

query::ReportQuery parse_report_query(const Parameters& parameters, std::string_view time_zone) {
  query::ReportQuery query{.cluster = parameters.text("cluster"),
                           .job = parameters.text("job"),
                           .from = time_parameter(parameters, "from", time_zone),
                           .to = time_parameter(parameters, "to", time_zone),
                           .by = parameters.choice<query::GroupBy>("by")};
  if (query.from && query.to && *query.to < *query.from) {
    throw Problem(http::kBadRequest,
                  fmt::format("the range ends at {}, before it begins at {}",
                              format_time(*query.to), format_time(*query.from)),
                  "to");
  }
  return query;
}

std::string answer_report(const Snapshot& snapshot, const query::ReportQuery& query) {
  const query::Report report = query::report(snapshot, query);
  return render::report_json(report, query.by, notes_on(report, snapshot, query));
}

std::string answer_jobs(const Snapshot& snapshot, const Parameters& parameters) {
  query::JobsQuery query{.cluster = parameters.text("cluster"),
                         .team = parameters.text("team"),
                         .limit = page_size(parameters)};
  read_state(parameters, query);
  if (const std::optional<std::string> cluster = parameters.text("after_cluster")) {
    query.after = {.cluster = *cluster, .job = parameters.text("after_job").value_or("")};
  } else if (parameters.text("after_job")) {
    throw Problem(http::kBadRequest, "after_job needs after_cluster", "after_cluster");
  }
  const query::JobsPage page = query::list_jobs(snapshot, query);
  std::optional<std::string> next;
  if (page.has_more) {
    const query::JobSummary& last = page.jobs.back();
    next = next_page("/v1/jobs", parameters,
                     {{"after_cluster", last.cluster}, {"after_job", last.job}});
  }
  return render::jobs_json(page, next);
}

std::string answer_job(const Snapshot& snapshot, const Parameters& parameters) {
  const std::string cluster = known_cluster(snapshot, parameters).value();
  const std::string job = parameters.text("job").value();
  const auto points = parameters.integer("points", 1, kMaxPoints).value_or(kDefaultPoints);
  const auto detail = query::find_job(snapshot, cluster, job, static_cast<std::size_t>(points));
  if (!detail) {
    throw Problem(http::kNotFound, no_such_job(job, cluster), "job");
  }
  return render::job_json(*detail);
}

std::string answer_power(const Snapshot& snapshot, const Parameters& parameters) {
  const std::optional<std::string> wanted = known_cluster(snapshot, parameters);
  std::vector<std::pair<std::string, query::ClusterFigures>> clusters;
  for (const auto& [name, cluster] : snapshot.clusters) {
    if (wanted.value_or(name) == name && cluster.info.last_event[Feed::kPower]) {
      clusters.emplace_back(name, query::cluster_figures(snapshot, name));
    }
  }
  return render::power_json(snapshot.now == Time{} ? std::nullopt : std::optional(snapshot.now),
                            clusters);
}

std::string answer_rejected(const Snapshot& snapshot, const Parameters& parameters) {
  const std::size_t limit = page_size(parameters);
  const auto before = parameters.integer("before", 1, std::numeric_limits<std::int64_t>::max());
  query::RejectedPage page = query::list_rejected(snapshot, limit + 1, before);
  std::optional<std::string> next;
  if (page.rejections.size() > limit) {
    page.rejections.pop_back();
    next = next_page("/v1/rejected", parameters,
                     {{"before", std::to_string(page.rejections.back().id)}});
  }
  return render::rejected_json(page, next);
}

}  // namespace fleetpulse::service
