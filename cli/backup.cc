#include "answers/input/backups.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/sources.h"
#include "daemon/service/backups.h"

namespace fleetpulse::cli {
namespace {

std::string back_up_locally(const Arguments& arguments, const Config& config) {
  if (config.backup_dir.empty()) {
    throw UsageError("backup needs --to, or backup_dir in the configuration");
  }
  try {
    const state::Store store(config.data_dir, state::Store::Access::kReadWrite);
    return service::back_up(store.view(), config, http::Parameters(arguments.parameters));
  } catch (const state::StoreInUse& error) {
    throw state::StoreError(std::string(error.what()) + ". Back up a running daemon with --url");
  }
}

std::string back_up_remotely(const Arguments& arguments) {
  if (!arguments.data_dir.empty() || !arguments.backup_dir.empty()) {
    throw UsageError("with --url, the daemon's own data_dir and backup_dir apply");
  }
  return RemoteDaemon(arguments.url, kDay)
      .ask({"POST", http::with_query("/v1/backup", {{"keep", arguments.parameters.at("keep")}})});
}

}  // namespace

ExitStatus backup(const Arguments& arguments, const Config& config) {
  const std::string json =
      arguments.url.empty() ? back_up_locally(arguments, config) : back_up_remotely(arguments);
  print(arguments.json ? json : answers::backup_tables(json, "Took and verified"));
  return ExitStatus::kDone;
}

}  // namespace fleetpulse::cli
