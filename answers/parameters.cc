#include "answers/parameters.h"

#include <fmt/core.h>

#include <algorithm>
#include <vector>

#include "answers/expiry.h"
#include "answers/goodput/report.h"
#include "base/http/url.h"
#include "base/time_parser.h"

namespace fleetpulse::answers {
namespace {

using http::Parameters;
using http::Problem;
using state::Snapshot;

std::optional<Time> time_parameter(const Parameters& parameters, const std::string& name,
                                   std::string_view time_zone) {
  const std::optional<std::string> text = parameters.text(name);
  if (!text) {
    return std::nullopt;
  }
  std::optional<Time> time = parse_time(*text, time_zone);
  if (const std::size_t space = text->rfind(' '); !time && space != std::string::npos) {
    // An offset's unescaped `+` arrives as a space.
    time = parse_time(std::string(*text).replace(space, 1, "+"), time_zone);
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

Bounds bounds(const Asking& asking) {
  return bounds(asking.parameters, asking.snapshot.site->time_zone);
}

TimeRange range(const Asking& asking) {
  const auto [from, to] = bounds(asking);
  const std::optional cluster = asking.parameters.text("cluster");
  TimeRange asked = range_of(asking.snapshot, {.cluster = cluster, .from = from, .to = to});
  if (!from) {
    asked.from = std::clamp(expired_before(asking.snapshot, cluster), asked.from, asked.to);
  }
  require_detail(asking.snapshot, cluster, asked.from);
  return asked;
}

std::size_t page_size(const Parameters& parameters) {
  return static_cast<std::size_t>(*kLimit(parameters));
}

Selection selection_of(const Asking& asking) {
  return {known_cluster(asking), range(asking), page_size(asking.parameters)};
}

std::optional<Time> as_of(const Snapshot& snapshot) {
  return json::known_if(!snapshot.clusters.empty(), snapshot.now);
}

Dateline dateline(const Asking& asking, TimeRange range) {
  return {as_of(asking.snapshot), range};
}

void describe_as_of(json::Object& out, const std::optional<Time>& as_of) {
  out.field("as_of", as_of, "The moment that the answer is of. Null before the first event");
}

void describe_dateline(json::Object& out, const Dateline& when) {
  out.field("from", json::known_if(when.as_of.has_value(), when.range.from));
  out.field("to", json::known_if(when.as_of.has_value(), when.range.to));
  describe_as_of(out, when.as_of);
}

void describe_next(json::Object& out, const std::optional<std::string>& target) {
  out.field("next", target, "The path and query of the next page, if there is one");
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

}  // namespace fleetpulse::answers
