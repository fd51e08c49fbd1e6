#include "answers/parameters.h"
#include "cli/collectors.h"
#include "cli/commands.h"
#include "cli/input.h"
#include "cli/sources.h"

namespace fleetpulse::cli {

ExitStatus ingest(const Arguments& arguments, const Config& config) {
  const auto [from, to] =
      answers::bounds(http::Parameters(arguments.parameters), config.site.time_zone);
  if (!names_collectors(arguments) && (arguments.files.empty() || from || to)) {
    throw UsageError(arguments.files.empty()
                         ? "ingest needs FILE..., --slurm, --kubernetes or --prometheus"
                         : "--from and --to say what to collect; files are read whole");
  }
  const auto options = decode_options(arguments, config);
  const InputFiles files(arguments.files);
  LocalStore local(config, state::Store::Access::kCreate);
  Tally tally;
  ingest_files(files, options, local.ingester, tally);
  ingest_collected(arguments, config, local.ingester, tally);
  local.pipeline.commit();
  warn_of_disputes(*local.pipeline.publish());
  tally.print_summary("Stored", arguments.json);
  return tally.status();
}

}  // namespace fleetpulse::cli
