#include "cli/commands.h"
#include "cli/input.h"
#include "cli/sources.h"

namespace fleetpulse::cli {

ExitStatus ingest(const Arguments& arguments, const Config& config) {
  const auto options = decode_options(arguments, config);
  const InputFiles files(arguments.files);
  LocalStore local(config, state::Store::Access::kCreate);
  Tally tally;
  ingest_files(files, options, local.ingester, tally);
  local.pipeline.commit();
  warn_of_disputes(*local.pipeline.publish());
  tally.print_summary("Stored", arguments.json);
  return tally.status();
}

}  // namespace fleetpulse::cli
