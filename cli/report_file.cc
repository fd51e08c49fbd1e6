#include "cli/report_file.h"

#include <absl/strings/escaping.h>
#include <absl/strings/str_replace.h>

#include <cstddef>
#include <nlohmann/json.hpp>

#include "answers/tables.h"
#include "daemon/page/assets.h"

namespace fleetpulse::cli {
namespace {

using Json = nlohmann::ordered_json;

constexpr std::size_t kMaxDaysByHour = 8;
constexpr const char* kIncidents = "10";

std::string text_of(std::string_view path) {
  return std::string(page::find_asset(path)->text);
}

/// The page's modules as data URLs. A data URL has no folder, so relative imports become named
/// ones.
Json import_map() {
  Json imports;
  for (const auto& [path, text] : page::assets()) {
    if (path.ends_with(".js") && !path.starts_with("vendor/")) {
      imports["page/" + std::string(path)] =
          "data:text/javascript;base64," + absl::Base64Escape(absl::StrReplaceAll(
                                               std::string(text), {{"from \"./", "from \"page/"}}));
    }
  }
  return {{"imports", std::move(imports)}};
}

/// The report by hour, or by day if that would be too fine to draw.
Json series_of(http::Fields scope, const Ask& ask) {
  scope["by"] = "day";
  Json series = Json::parse(ask("/v1/report", scope));
  if (series.at("groups").size() <= kMaxDaysByHour) {
    scope["by"] = "hour";
    series = Json::parse(ask("/v1/report", scope));
  }
  for (Json& group : series.at("groups")) {
    group = {
        {"from", group.at("from")}, {"to", group.at("to")}, {"gpu_hours", group.at("gpu_hours")}};
  }
  return series;
}

/// What `drawOverview` in overview.js takes.
Json overview_of(std::string_view report_json, http::Fields scope, const Ask& ask) {
  std::erase_if(scope, [](const auto& field) { return field.second.empty(); });
  for (const char* const of_groups : {"by", "limit", "offset"}) {
    scope.erase(of_groups);
  }
  Json overview{{"scope", Json::object()}, {"report", Json::parse(report_json)}};
  for (const auto& [name, value] : scope) {
    overview["scope"][name] = value;
  }
  overview["clusters"] = Json::parse(ask("/v1/clusters", {})).at("clusters");
  // Whoever gets the report of one cluster need not learn of the others.
  std::erase_if(overview["clusters"].get_ref<Json::array_t&>(), [&](const Json& cluster) {
    return scope.contains("cluster") && cluster.at("cluster") != scope.at("cluster");
  });
  if (overview["clusters"].empty()) {
    return overview;
  }
  overview["series"] = series_of(scope, ask);
  http::Fields by_cluster = scope;
  by_cluster["by"] = "cluster";
  overview["byCluster"] = Json::parse(ask("/v1/report", by_cluster));
  if (!scope.contains("job")) {
    scope["limit"] = kIncidents;
    overview["incidents"] = Json::parse(ask("/v1/incidents", scope));
  }
  return overview;
}

/// JSON that cannot end the script element that holds it.
std::string inert(const Json& json) {
  return absl::StrReplaceAll(json.dump(-1, ' ', false, Json::error_handler_t::replace),
                             {{"<", "\\u003c"}});
}

}  // namespace

std::string report_file(std::string_view report_json, const http::Fields& parameters,
                        const Ask& ask) {
  const std::string tables =
      absl::StrReplaceAll(answers::report_tables(report_json), {{"&", "&amp;"}, {"<", "&lt;"}});
  // One pass, so that users' text is never searched for placeholders.
  return absl::StrReplaceAll(text_of("report.html"),
                             {{"/*uplot.css*/", text_of("vendor/uPlot.min.css")},
                              {"/*style.css*/", text_of("style.css")},
                              {"{{uplot.license}}", text_of("vendor/uPlot.LICENSE")},
                              {"/*uplot.js*/", text_of("vendor/uPlot.iife.min.js")},
                              {"{{modules}}", inert(import_map())},
                              {"{{overview}}", inert(overview_of(report_json, parameters, ask))},
                              {"{{tables}}", tables}});
}

}  // namespace fleetpulse::cli
