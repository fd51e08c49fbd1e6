#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "daemon/cli/commands.h"
#include "daemon/cli/console.h"
#include "daemon/cli/input.h"
#include "daemon/cli/sources.h"
#include "daemon/questions/parameters.h"

namespace fleetpulse::cli {
namespace {

using questions::Question;

std::string ask_daemon(const Question& question, const Arguments& arguments, const Config& config) {
  http::Fields fields = arguments.parameters;
  std::erase_if(fields, [](const auto& field) { return field.second.empty(); });
  // Times go in UTC, since the daemon may be configured with another zone.
  const auto [from, to] = questions::bounds(http::Parameters(fields), config.time_zone);
  if (from) {
    fields["from"] = format_time(*from);
  }
  if (to) {
    fields["to"] = format_time(*to);
  }
  return RemoteDaemon(arguments.url).ask({.target = http::with_query(question.path, fields)});
}

std::string ask_here(const Question& question, const Arguments& arguments, const Config& config,
                     Tally& tally) {
  const http::Parameters parameters(arguments.parameters);
  questions::bounds(parameters, config.time_zone);  // A slip should not wait for a long read.
  if (!arguments.data_dir.empty()) {
    LocalStore local(config, state::Store::Access::kReadOnly);
    return question.answer({*local.pipeline.publish(), parameters, config});
  }
  state::Store in_memory;
  pipeline::Pipeline pipeline(in_memory, config.site);
  ingest_files(InputFiles(arguments.files), decode_options(arguments, config), pipeline, tally);
  return question.answer({*pipeline.publish(), parameters, config});
}

}  // namespace

ExitStatus ask(const Question& question, const Arguments& arguments, const Config& config) {
  const std::array is_given{!arguments.files.empty(), !arguments.data_dir.empty(),
                            !arguments.url.empty()};
  const auto sources = std::ranges::count(is_given, true);
  if (sources > 1 || (sources == 0 && question.needs_events)) {
    throw UsageError(
        fmt::format("{} needs one of FILE..., --data-dir and --url", question.command));
  }
  Tally tally;
  const std::string json = arguments.url.empty() ? ask_here(question, arguments, config, tally)
                                                 : ask_daemon(question, arguments, config);
  print(arguments.json ? json : question.tables(json));
  return tally.status();
}

}  // namespace fleetpulse::cli
