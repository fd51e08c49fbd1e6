#include "daemon/questions/parameters.h"

#include <fmt/core.h>

#include <charconv>
#include <cmath>
#include <vector>

#include "connectors/formats/time_parser.h"
#include "daemon/http/url.h"
#include "daemon/query/report.h"

namespace fleetpulse::questions {
namespace {

using http::Parameters;
using http::Problem;
using pipeline::Snapshot;

constexpr std::int64_t kDefaultPage = 100;
constexpr std::int64_t kMaxPage = 1000;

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

}  // namespace

Bounds bounds(const Parameters& parameters, std::string_view time_zone) {
  const Bounds given{time_parameter(parameters, "from", time_zone),
                     time_parameter(parameters, "to", time_zone)};
  if (given.from && given.to && *given.to < *given.from) {
    throw Problem(http::kBadRequest,
                  fmt::format("the range ends at {}, before it begins at {}",
                              format_time(*given.to), format_time(*given.from)),
                  "to");
  }
  return given;
}

TimeRange range(const Asking& asking) {
  const auto [from, to] = bounds(asking.parameters, asking.config.site.time_zone);
  return query::range_of(asking.snapshot,
                         {.cluster = asking.parameters.text("cluster"), .from = from, .to = to});
}

std::size_t page_size(const Parameters& parameters) {
  return static_cast<std::size_t>(parameters.integer("limit", 1, kMaxPage).value_or(kDefaultPage));
}

std::optional<double> decimal(const Parameters& parameters, const std::string& name, double least,
                              double most) {
  const std::optional<std::string> given = parameters.text(name);
  if (!given) {
    return std::nullopt;
  }
  double value = 0;
  const char* const last = given->data() + given->size();
  const auto [end, error] = std::from_chars(given->data(), last, value);
  if (error != std::errc{} || end != last || std::isnan(value) || value < least || value > most) {
    throw Problem(http::kBadRequest,
                  fmt::format("'{}' is not a number from {} to {}", *given, least, most), name);
  }
  return value;
}

query::Selection selection_of(const Asking& asking) {
  return {known_cluster(asking), range(asking), page_size(asking.parameters)};
}

render::Dateline dateline(const Asking& asking, std::optional<TimeRange> range) {
  return {asking.snapshot.clusters.empty() ? std::nullopt : std::optional{asking.snapshot.now},
          range};
}

std::string no_such_cluster(const Snapshot& snapshot, std::string_view cluster) {
  std::vector<std::string_view> known;
  known.reserve(snapshot.clusters.size());
  for (const auto& [name, unused] : snapshot.clusters) {
    known.emplace_back(name);
  }
  return fmt::format("no cluster '{}' is known{}", cluster, http::suggestion(cluster, known));
}

std::optional<std::string> known_cluster(const Asking& asking) {
  std::optional<std::string> cluster = asking.parameters.text("cluster");
  if (cluster && !asking.snapshot.clusters.contains(*cluster)) {
    throw Problem(http::kNotFound, no_such_cluster(asking.snapshot, *cluster), "cluster");
  }
  return cluster;
}

std::string no_such_job(std::string_view job, const std::optional<std::string>& cluster) {
  return fmt::format("no job '{}' is known{}", job,
                     cluster ? fmt::format(" in cluster '{}'", *cluster) : "");
}

std::string next_page(std::string_view path, const Parameters& parameters, http::Fields cursor) {
  cursor.insert(parameters.values().begin(), parameters.values().end());
  return http::with_query(path, cursor);
}

}  // namespace fleetpulse::questions
