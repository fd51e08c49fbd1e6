#include "state/store/sync_mark.h"

#include <fmt/core.h>
#include <rocksdb/db.h>

#include <fstream>

namespace fleetpulse::state {

SyncMark SyncMark::of(rocksdb::DB& rocks) {
  SyncMark mark{.sequence = rocks.GetLatestSequenceNumber()};
  rocks.GetIntProperty(rocksdb::DB::Properties::kMinLogNumberToKeep, &mark.oldest_log);
  return mark;
}

std::filesystem::path SyncMark::path_in(const std::filesystem::path& folder) {
  return folder / "SYNCED";
}

std::optional<SyncMark> SyncMark::read(const std::filesystem::path& folder) {
  SyncMark mark;
  std::ifstream file{path_in(folder)};
  return file >> mark.sequence >> mark.oldest_log ? std::optional{mark} : std::nullopt;
}

void SyncMark::write(const std::filesystem::path& folder) const {
  // Overwrite in place at a fixed length, so that the mark is never partial and needs no free
  // space.
  std::ofstream file{path_in(folder), std::ios::in};
  if (!file) {
    file.open(path_in(folder));
  }
  file << fmt::format("{:020} {:020}\n", sequence, oldest_log);
}

}  // namespace fleetpulse::state
