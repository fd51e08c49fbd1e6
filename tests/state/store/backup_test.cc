#include "state/store/backup.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <fstream>

#include "state/store/format_version.h"
#include "tests/support/scratch_folder.h"

namespace fleetpulse::state {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;
using testing::ThrowsMessage;

class BackupTest : public testing::Test {
 protected:
  Backup commit_and_back_up(std::string_view key, std::string_view value, std::int64_t keep = 7) {
    store.put(key, value);
    store.commit();
    return take_backup(store.view(), data, backups, keep);
  }

  std::optional<std::string> restored_value(std::string_view key) const {
    return Store{restored, Store::Access::kReadWrite}.view().get(key);
  }

  std::vector<fs::path> table_files() const { return tables_in(backups); }

  static std::vector<fs::path> tables_in(const fs::path& folder) {
    std::vector<fs::path> files;
    for (const fs::path& file : fs::recursive_directory_iterator{folder}) {
      if (file.extension() == ".sst") {
        files.push_back(file);
      }
    }
    return files;
  }

  ScratchFolder scratch;
  fs::path data = scratch.path() / "data";
  fs::path backups = scratch.path() / "backups";
  fs::path restored = scratch.path() / "restored";
  Store store{data, Store::Access::kCreate};
};

TEST_F(BackupTest, HoldsTheLastCommitTheJournalAndTheModels) {
  fs::create_directory(data / "models");
  std::ofstream{data / "models" / "index"} << "pinned";
  store.write_through("journal", "body");
  store.sync();
  store.put("committed", "yes");
  store.commit();
  store.put("pending", "yes");
  take_backup(store.view(), data, backups, 1);

  restore_backup(backups, {}, restored);
  EXPECT_EQ(restored_value("committed"), "yes");
  EXPECT_EQ(restored_value("journal"), "body");
  EXPECT_EQ(restored_value("pending"), std::nullopt);
  EXPECT_EQ(fs::file_size(restored / "models" / "index"), 6);
}

TEST_F(BackupTest, CopiesOnlyWhatIsNew) {
  commit_and_back_up("key", "value");
  const auto written = fs::last_write_time(table_files().at(0));
  EXPECT_EQ(take_backup(store.view(), data, backups, 7).id, 2);
  ASSERT_EQ(table_files().size(), 1);
  EXPECT_EQ(fs::last_write_time(table_files()[0]), written);
}

TEST_F(BackupTest, KeepsTheNewestAndRestoresAnyOfThem) {
  for (const char* value : {"first", "second", "third"}) {
    commit_and_back_up("key", value, 2);
  }
  EXPECT_THAT([&] { restore_backup(backups, 1, restored); },
              ThrowsMessage<StoreError>(HasSubstr("no sound backup 1")));
  restore_backup(backups, 2, restored);
  EXPECT_EQ(restored_value("key"), "second");
}

TEST_F(BackupTest, AnEmptyStoreDoesNotPushOutThoseOfTheOneThatItReplaced) {
  commit_and_back_up("key", "precious");
  const Store replacement{scratch.path() / "new", Store::Access::kCreate};
  take_backup(replacement.view(), scratch.path() / "new", backups, 1);
  take_backup(replacement.view(), scratch.path() / "new", backups, 1);
  EXPECT_EQ(list_backups(backups).size(), 2);
  restore_backup(backups, 1, restored);
  EXPECT_EQ(restored_value("key"), "precious");
}

TEST_F(BackupTest, DamageIsFoundByTheNextBackupAndByARestore) {
  commit_and_back_up("key", "value");
  std::fstream{table_files().at(0), std::ios::in | std::ios::out}.seekp(5) << "rot";
  EXPECT_THAT([&] { take_backup(store.view(), data, backups, 1); },
              ThrowsMessage<StoreError>(HasSubstr("damaged")));
  EXPECT_THROW(restore_backup(backups, {}, restored), StoreError);
  EXPECT_FALSE(has_store(restored));
}

TEST_F(BackupTest, ATableThatRottedInTheStoreIsNotBackedUpAndPushesNothingOut) {
  commit_and_back_up("key", "sound");
  store.put("other", "value");
  store.commit();
  take_backup(store.view(), data, scratch.path() / "elsewhere", 1);  // Flushes a second table.
  std::fstream{std::ranges::max(tables_in(data)), std::ios::in | std::ios::out}.seekp(5) << "rot";
  EXPECT_THAT([&] { take_backup(store.view(), data, backups, 1); },
              ThrowsMessage<StoreError>(HasSubstr("the store is damaged")));
  restore_backup(backups, {}, restored);
  EXPECT_EQ(restored_value("key"), "sound");
}

TEST_F(BackupTest, RestoreOverwritesNoStoreAndNamesAFolderWithoutBackups) {
  EXPECT_THAT([&] { restore_backup(backups, {}, restored); },
              ThrowsMessage<StoreError>(HasSubstr("there is no backup there")));
  commit_and_back_up("key", "value");
  EXPECT_THAT([&] { restore_backup(backups, {}, data); },
              ThrowsMessage<StoreError>(HasSubstr("holds a store")));
}

}  // namespace
}  // namespace fleetpulse::state
