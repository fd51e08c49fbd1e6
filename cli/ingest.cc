#include "cli/commands.h"
#include "cli/import.h"
#include "cli/input.h"
#include "cli/sources.h"

namespace fleetpulse::cli {

ExitStatus ingest(const Arguments& arguments, const Config& config) {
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
  local.pipeline.commit();
  warn_of_disputes(*local.pipeline.publish());
  tally.print_summary("Stored", arguments.json, options.import_id);
  return tally.status();
}

}  // namespace fleetpulse::cli
