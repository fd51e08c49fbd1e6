#include <algorithm>
#include <array>

#include "daemon/cli/commands.h"
#include "daemon/cli/console.h"
#include "daemon/cli/input.h"
#include "daemon/cli/sources.h"
#include "daemon/render/tables.h"
#include "daemon/service/answers.h"
#include "daemon/service/decoding.h"

namespace fleetpulse::cli {
namespace {

std::string from_files(const Arguments& arguments, const Config& config,
                       const query::ReportQuery& query, Tally& tally) {
  // Here `cluster` chooses what to show, and does not name the events.
  const http::Parameters format({{"format", arguments.parameters.at("format")}});
  const formats::DecodeOptions options = service::decode_options(format, config);
  state::Store in_memory;
  pipeline::Pipeline pipeline(in_memory, config.site);
  ingest_files(InputFiles(arguments.files), options, pipeline, tally);
  return service::answer_report(*pipeline.publish(), query);
}

std::string from_store(const Config& config, const query::ReportQuery& query) {
  LocalStore local(config, state::Store::Access::kReadOnly);
  return service::answer_report(*local.pipeline.publish(), query);
}

std::string from_daemon(const std::string& url, const query::ReportQuery& query) {
  // Times go in UTC, since the daemon may be configured with another zone.
  http::Fields fields{{"cluster", query.cluster.value_or("")},
                      {"job", query.job.value_or("")},
                      {"from", query.from ? format_time(*query.from) : ""},
                      {"to", query.to ? format_time(*query.to) : ""},
                      {"by", query.by ? std::string(name_of(*query.by)) : ""}};
  std::erase_if(fields, [](const auto& field) { return field.second.empty(); });
  return RemoteDaemon(url).ask({.target = http::with_query("/v1/report", fields)});
}

}  // namespace

ExitStatus report(const Arguments& arguments, const Config& config) {
  const std::array is_given{!arguments.files.empty(), !arguments.data_dir.empty(),
                            !arguments.url.empty()};
  if (std::ranges::count(is_given, true) != 1) {
    throw UsageError("report needs one of FILE..., --data-dir and --url");
  }
  const query::ReportQuery query =
      service::parse_report_query(http::Parameters(arguments.parameters), config.time_zone);
  Tally tally;
  std::string json;
  if (!arguments.files.empty()) {
    json = from_files(arguments, config, query, tally);
  } else if (!arguments.data_dir.empty()) {
    json = from_store(config, query);
  } else {
    json = from_daemon(arguments.url, query);
  }
  print(arguments.json ? json : render::report_tables(json));
  return tally.status();
}

}  // namespace fleetpulse::cli
