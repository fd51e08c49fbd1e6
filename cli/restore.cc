#include <filesystem>
#include <limits>

#include "answers/input/backups.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "daemon/collect/cursor_file.h"

namespace fleetpulse::cli {

ExitStatus restore(const Arguments& arguments, const Config& config) {
  if (config.backup_dir.empty()) {
    throw UsageError("restore needs --from, or backup_dir in the configuration");
  }
  const std::optional<std::int64_t> id =
      http::Parameters(arguments.parameters)
          .integer("backup", 1, std::numeric_limits<std::uint32_t>::max());
  const state::Backup restored = state::restore_backup(config.backup_dir, id, config.data_dir);
  // A cursor that is left from the lost store would skip all that came after the backup.
  std::filesystem::remove_all(config.data_dir / collect::kCursorFolder);
  const std::string json = json::to_line(
      answers::Backups{restored, config.backup_dir, state::list_backups(config.backup_dir)},
      answers::describe_backups);
  print(arguments.json ? json : answers::backup_tables(json, "Restored"));
  return ExitStatus::kDone;
}

}  // namespace fleetpulse::cli
