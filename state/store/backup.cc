#include "state/store/backup.h"

#include <fmt/format.h>
#include <rocksdb/db.h>
#include <rocksdb/utilities/backup_engine.h>

#include <algorithm>
#include <memory>
#include <ranges>
#include <set>
#include <sstream>
#include <string>

#include "state/store/database.h"
#include "state/store/format_version.h"

namespace fleetpulse::state {
namespace {

namespace fs = std::filesystem;
using rocksdb::BackupInfo;

constexpr std::string_view kDatabase = "rocksdb";
constexpr std::string_view kModels = "models";
constexpr std::string_view kModelsPrefix = "of-backup-";

/// An open backup folder. One that is opened for writing is locked against other writers.
class Archive {
 public:
  /// `doing` completes "cannot ..." in errors. Without `writes`, the folder may be read-only.
  Archive(fs::path folder, std::string doing, bool writes)
      : folder_(std::move(folder)), doing_(std::move(doing)) {
    const rocksdb::BackupEngineOptions options{folder_ / kDatabase};
    if (!writes) {
      if (!fs::exists(folder_ / kDatabase / "meta")) {
        fail("there is no backup there");
      }
      rocksdb::BackupEngineReadOnly* opened = nullptr;
      check(rocksdb::BackupEngineReadOnly::Open(options, rocksdb::Env::Default(), &opened));
      reader_.reset(opened);
      return;
    }
    fs::create_directories(folder_ / kModels);
    rocksdb::FileLock* lock = nullptr;
    if (const auto status = rocksdb::Env::Default()->LockFile(folder_ / "lock", &lock);
        !status.ok()) {
      fail("another backup is under way, or the folder cannot be written: " + status.ToString());
    }
    lock_.reset(lock);
    rocksdb::BackupEngine* opened = nullptr;
    check(rocksdb::BackupEngine::Open(options, rocksdb::Env::Default(), &opened));
    writer_.reset(opened);
  }

  rocksdb::BackupEngine& writer() { return *writer_; }
  const rocksdb::BackupEngineReadOnlyBase& reader() const {
    if (writer_) {
      return *writer_;
    }
    return *reader_;
  }

  std::vector<BackupInfo> backups() const {
    std::vector<BackupInfo> all;
    reader().GetBackupInfo(&all);
    return all;
  }

  fs::path models() const { return folder_ / kModels; }

  [[noreturn]] void fail(std::string_view cause) const {
    throw StoreError(fmt::format("cannot {} {}: {}", doing_, folder_.string(), cause));
  }

  void check(const rocksdb::Status& status) const {
    if (!status.ok()) {
      fail(status.ToString());
    }
  }

 private:
  struct Unlock {
    void operator()(rocksdb::FileLock* lock) const {
      rocksdb::Env::Default()->UnlockFile(lock).PermitUncheckedError();
    }
  };

  fs::path folder_;
  std::string doing_;
  std::unique_ptr<rocksdb::FileLock, Unlock> lock_;
  std::unique_ptr<rocksdb::BackupEngine> writer_;
  std::unique_ptr<rocksdb::BackupEngineReadOnly> reader_;
};

Backup summary_of(const BackupInfo& info) {
  return {info.backup_id, Time{std::chrono::seconds{info.timestamp}},
          static_cast<std::int64_t>(info.size)};
}

/// The metadata that is stored with a backup.
struct Label {
  int format_version = 0;
  std::string store;   ///< RocksDB's identity of the store that was backed up.
  std::string models;  ///< The name of its folder of models.

  static Label of(const BackupInfo& info) {
    Label label;
    std::istringstream{info.app_metadata} >> label.format_version >> label.store >> label.models;
    return label;
  }
  std::string text() const { return fmt::format("{} {} {}", format_version, store, models); }
};

/// A training may delete an old model meanwhile, so a file that has gone is no failure.
void copy_models(const fs::path& from, const fs::path& to) {
  fs::remove_all(to);
  if (!fs::exists(from)) {
    return;
  }
  fs::create_directories(to);
  for (const fs::path& file : fs::directory_iterator{from}) {
    std::error_code error;
    fs::copy(file, to / file.filename(), fs::copy_options::recursive, error);
    if (error && error != std::errc::no_such_file_or_directory) {
      throw fs::filesystem_error("cannot copy a model", file, to, error);
    }
  }
}

/// Deletes only this store's old backups. After a disk is lost, backups of the new, empty store
/// must not displace those of the lost one.
void delete_older(Archive& archive, std::string_view store, std::int64_t keep) {
  std::set<fs::path> models_kept;
  const std::vector<BackupInfo> backups = archive.backups();
  for (const BackupInfo& backup : backups | std::views::reverse) {
    if (const Label label = Label::of(backup); label.store == store && --keep < 0) {
      archive.check(archive.writer().DeleteBackup(backup.backup_id));
    } else {
      models_kept.insert(label.models);
    }
  }
  for (const fs::path& models : fs::directory_iterator{archive.models()}) {
    if (models.filename().string().starts_with(kModelsPrefix) &&
        !models_kept.contains(models.filename())) {
      fs::remove_all(models);
    }
  }
}

template <class Work>
auto throwing_store_errors(const Work& work) {
  try {
    return work();
  } catch (const fs::filesystem_error& error) {
    throw StoreError(
        fmt::format("cannot use {}: {}", error.path1().string(), error.code().message()));
  }
}

}  // namespace

Backup take_backup(const View& store, const fs::path& data_dir, const fs::path& folder,
                   std::int64_t keep) {
  return throwing_store_errors([&] {
    Archive archive{folder, "back up to", /*writes=*/true};
    const std::shared_ptr<rocksdb::DB> rocks = store.database()->rocks();
    Label label{.format_version = stored_format(data_dir).value_or(kFormatVersion),
                .models = std::string{kModelsPrefix} + rocks->GetEnv()->GenerateUniqueId()};
    archive.check(rocks->GetDbIdentity(label.store));
    // Copy the models first, so that every listed backup has them.
    copy_models(data_dir / kModels, archive.models() / label.models);

    // Flush first: backups share table files, but each would copy the whole write-ahead log.
    store.database()->flush();
    rocksdb::BackupID id = 0;
    const rocksdb::Status copied = archive.writer().CreateNewBackupWithMetadata(
        rocksdb::CreateBackupOptions{}, rocks.get(), label.text(), &id);
    if (copied.IsCorruption()) {
      archive.fail("the store is damaged, so restore an earlier backup: " + copied.ToString());
    }
    archive.check(copied);
    if (const auto status = archive.reader().VerifyBackup(id, /*verify_with_checksum=*/true);
        !status.ok()) {
      archive.check(archive.writer().DeleteBackup(id));
      archive.fail("a file there is damaged, so back up to a new folder: " + status.ToString());
    }
    delete_older(archive, label.store, keep);
    return summary_of(archive.backups().back());
  });
}

std::vector<Backup> list_backups(const fs::path& folder) {
  return throwing_store_errors([&] {
    std::vector<Backup> backups;
    for (const BackupInfo& info : Archive{folder, "read", /*writes=*/false}.backups()) {
      backups.push_back(summary_of(info));
    }
    return backups;
  });
}

Backup restore_backup(const fs::path& folder, std::optional<std::int64_t> id,
                      const fs::path& data_dir) {
  return throwing_store_errors([&] {
    const Archive archive{folder, "restore from", /*writes=*/false};
    if (has_store(data_dir) || fs::exists(data_dir / kDatabase)) {
      archive.fail(data_dir.string() + " holds a store; move that away first");
    }
    std::vector<rocksdb::BackupID> damaged;
    archive.reader().GetCorruptedBackups(&damaged);
    std::vector<BackupInfo> backups = archive.backups();
    if (!damaged.empty() && !id && (backups.empty() || backups.back().backup_id < damaged.back())) {
      archive.fail(
          fmt::format("the newest backup, {}, is damaged; name an older one", damaged.back()));
    }
    std::erase_if(backups,
                  [&](const BackupInfo& each) { return id && summary_of(each).id != *id; });
    if (backups.empty()) {
      archive.fail(id ? fmt::format("there is no sound backup {} there", *id)
                      : "there is no backup there");
    }
    const BackupInfo& backup = backups.back();
    const Label label = Label::of(backup);
    if (label.format_version > kFormatVersion) {
      archive.fail(fmt::format("backup {} is from a newer fleetpulse", backup.backup_id));
    }

    // Restore under another name, so that an interrupted restore is never taken for a store.
    const fs::path draft = data_dir / "restoring";
    fs::remove_all(draft);
    fs::create_directories(draft);
    if (const auto status = archive.reader().RestoreDBFromBackup(backup.backup_id, draft, draft);
        !status.ok()) {
      fs::remove_all(draft);
      archive.check(status);
    }
    copy_models(archive.models() / label.models, data_dir / kModels);
    fs::rename(draft, data_dir / kDatabase);
    write_format_version(data_dir, std::max(label.format_version, 1));
    return summary_of(backup);
  });
}

}  // namespace fleetpulse::state
