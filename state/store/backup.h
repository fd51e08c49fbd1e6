#pragma once

// Backups of a data folder. One folder holds many, and they share the files that they have in
// common. A backup that was cut short is never listed, and the next one clears it away. Every
// function throws StoreError.

#include <cstdint>
#include <filesystem>
#include <optional>
#include <vector>

#include "base/time.h"
#include "state/store/store.h"

namespace fleetpulse::state {

struct Backup {
  std::int64_t id = 0;
  Time taken;
  std::int64_t bytes = 0;  ///< Of the database, files shared with other backups included.
};

/// Backs up the store's last commit, its journal and its models, copying only what `folder` lacks,
/// and verifies the copy's checksums. Only then does it delete this store's backups beyond the
/// newest `keep`; another store's are never deleted. Any thread may call it while the store is
/// written to.
Backup take_backup(const View& store, const std::filesystem::path& data_dir,
                   const std::filesystem::path& folder, std::int64_t keep);

/// Oldest first.
std::vector<Backup> list_backups(const std::filesystem::path& folder);

/// Makes a store in `data_dir`, which must not hold one, from a backup: by default the newest.
/// Every file is checked as it is copied.
Backup restore_backup(const std::filesystem::path& folder, std::optional<std::int64_t> id,
                      const std::filesystem::path& data_dir);

}  // namespace fleetpulse::state
