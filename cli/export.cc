#include "state/history/export.h"

#include <fmt/core.h>

#include <limits>

#include "answers/expiry.h"
#include "answers/json_values.h"
#include "answers/parameters.h"
#include "answers/text.h"
#include "base/http/url.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/sources.h"
#include "connectors/formats/native/encoder.h"
#include "daemon/service/imports.h"

namespace fleetpulse::cli {
namespace {

void warn_of_expiry(std::string_view before) {
  complain(
      fmt::format("Warning: history_days has left only daily totals of the time before {}. "
                  "They are not exported, but a backup has them.",
                  before));
}

// Each of the next two returns how many jobs were sealed.

std::int64_t export_store(const Arguments& arguments, const Config& config) {
  LocalStore local(config, state::Store::Access::kReadOnly);
  const std::shared_ptr snapshot = local.pipeline.publish();
  const std::optional cluster =
      answers::known_cluster({*snapshot, http::Parameters(arguments.parameters)});
  if (const Time before = answers::expired_before(*snapshot, cluster); before != kDistantPast) {
    warn_of_expiry(format_time(before));
  }
  std::string line;
  const auto print_event = [&](const Event& event) {
    line.clear();
    formats::append_json(event, line);
    print(line += '\n');
  };
  return state::export_facts(*snapshot, cluster, {}, std::numeric_limits<std::int64_t>::max(),
                             print_event)
      .sealed_jobs;
}

std::int64_t export_daemon(const Arguments& arguments) {
  RemoteDaemon daemon(arguments.url);
  http::Fields fields = arguments.parameters;
  std::erase_if(fields, [](const auto& field) { return field.second.empty(); });
  for (std::int64_t sealed = 0;;) {
    const auto page = answers::Json::parse(
        daemon.ask({.target = http::with_query(service::kExportPath, fields)}));
    if (page.contains("missing_shards")) {
      throw std::runtime_error("the export is incomplete, since some shards are out of reach");
    }
    for (const answers::Json& event : page.at("events")) {
      print(event.dump() + '\n');
    }
    sealed += page.at("sealed_jobs").get<std::int64_t>();
    if (page.at("next").is_null()) {
      if (const answers::Json before = page.value("expired_before", answers::Json{});
          !before.is_null()) {
        warn_of_expiry(before.get<std::string>());
      }
      return sealed;
    }
    fields["after"] = page.at("next");
  }
}

}  // namespace

ExitStatus export_events(const Arguments& arguments, const Config& config) {
  if (arguments.url.empty() == arguments.data_dir.empty()) {
    throw UsageError("export needs one of --data-dir and --url");
  }
  const std::int64_t sealed =
      arguments.url.empty() ? export_store(arguments, config) : export_daemon(arguments);
  if (sealed > 0) {
    complain(
        fmt::format("Warning: retention has sealed {}. Their attempts and GPU-hours are exported, "
                    "but their progress only by the hour.",
                    answers::count_of(sealed, "job")));
  }
  return ExitStatus::kDone;
}

}  // namespace fleetpulse::cli
