#include "answers/parameters.h"
#include "cli/collectors.h"
#include "cli/commands.h"
#include "cli/import.h"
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
  auto options = decode_options(arguments, config);
  Event start = begin_import(arguments, options);
  InputFiles files(arguments.files);
  LocalStore local(config, state::Store::Access::kCreate);
  if (const auto known = local.pipeline.publish(); !arguments.force && !known->clusters.empty()) {
    if (const auto why = answers::find_doubled_history(*known, sample_job_ends(files, options))) {
      throw std::runtime_error(*why);
    }
  }
  local.pipeline.add(std::move(start));
  Tally tally;
  ingest_files(files, options, local.ingester, tally);
  ingest_collected(arguments, config, local.ingester, tally);
  local.pipeline.commit();
  warn_of_disputes(*local.pipeline.publish());
  tally.print_summary("Stored", arguments.json, options.import_id);
  return tally.status();
}

}  // namespace fleetpulse::cli
