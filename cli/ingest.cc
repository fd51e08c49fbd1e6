#include "answers/parameters.h"
#include "cli/collectors.h"
#include "cli/commands.h"
#include "cli/import.h"
#include "cli/input.h"
#include "cli/sources.h"
#include "state/store/database.h"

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
  std::shared_ptr known = local.pipeline.publish();
  const bool is_checked = !arguments.force && !known->clusters.empty();
  if (const auto why = is_checked
                           ? answers::find_doubled_history(*known, sample_job_ends(files, options))
                           : std::nullopt) {
    throw std::runtime_error(*why);
  }
  if (!names_collectors(arguments)) {
    known.reset();
  }
  const auto version = [&] { return local.store.view().database()->version(); };
  const std::uint64_t version_before = version();
  local.pipeline.add(std::move(start));
  Tally tally;
  ingest_files(files, options, local.ingester, tally);
  // A collector is read only once, so its jobs are checked afterwards, against the store as it was.
  const answers::JobEndSample ends =
      ingest_collected(arguments, config, options.import_id, local.ingester, tally);
  if (const auto why =
          is_checked && known ? answers::find_doubled_history(*known, ends) : std::nullopt) {
    if (version() != version_before) {  // A large import commits along the way.
      local.pipeline.add(
          {.body = HistoryChange{
               .time = options.arrival, .action = HistoryAction::kUndo, .id = options.import_id}});
      local.pipeline.commit();
    }
    throw std::runtime_error(*why);
  }
  local.pipeline.commit();
  warn_of_disputes(*local.pipeline.publish());
  tally.print_summary("Stored", arguments.json, options.import_id);
  return tally.status();
}

}  // namespace fleetpulse::cli
