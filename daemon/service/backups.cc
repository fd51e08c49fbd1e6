#include "daemon/service/backups.h"

#include "answers/input/backups.h"
#include "base/json/writer.h"
#include "state/store/backup.h"

namespace fleetpulse::service {

std::string back_up(const state::View& store, const Config& config,
                    const http::Parameters& parameters) {
  const std::int64_t keep = *kBackupsKept(parameters);
  if (!store.database()) {
    throw http::Problem(http::kConflict,
                        "shards are not backed up: their state is in Kafka, on as many brokers as "
                        "sharding.replication_factor says");
  }
  if (config.backup_dir.empty()) {
    throw http::Problem(http::kConflict, "the daemon's configuration has no backup_dir");
  }
  try {
    const state::Backup taken = state::take_backup(store, config.data_dir, config.backup_dir, keep);
    return json::to_line(
        answers::Backups{taken, config.backup_dir, state::list_backups(config.backup_dir)},
        answers::describe_backups);
  } catch (const state::StoreError& error) {
    throw http::Problem(http::kConflict, error.what());
  }
}

}  // namespace fleetpulse::service
