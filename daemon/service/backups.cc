#include "daemon/service/backups.h"

#include "daemon/render/backups.h"
#include "state/backup.h"

namespace fleetpulse::service {
namespace {

constexpr std::int64_t kBackupsKept = 7;
constexpr std::int64_t kMostBackupsKept = 10'000;

}  // namespace

std::string back_up(const state::View& store, const Config& config,
                    const http::Parameters& parameters) {
  const std::int64_t keep = parameters.integer("keep", 1, kMostBackupsKept).value_or(kBackupsKept);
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
    return render::backup_json(taken, state::list_backups(config.backup_dir),
                               config.backup_dir.string());
  } catch (const state::StoreError& error) {
    throw http::Problem(http::kConflict, error.what());
  }
}

}  // namespace fleetpulse::service
