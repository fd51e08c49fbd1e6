// A store whose files are damaged gives all that it was given, or an error.

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <rocksdb/db.h>

#include <fstream>
#include <map>
#include <random>

#include "state/store/database.h"
#include "tests/support/scratch_folder.h"

namespace fleetpulse::state {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;
using Access = Store::Access;
using Contents = std::map<std::string, std::string>;
namespace fs = std::filesystem;

Contents read_store(const fs::path& data_dir, Access access) {
  Contents found;
  Store{data_dir, access}.view().scan("", "~", [&](std::string_view key, std::string_view value) {
    found.emplace(key, value);
    return true;
  });
  return found;
}

std::map<fs::path, std::uintmax_t> files_in(const fs::path& folder) {
  std::map<fs::path, std::uintmax_t> sizes;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator{folder}) {
    if (entry.is_regular_file() && entry.file_size() > 0) {
      sizes[entry.path().lexically_relative(folder)] = entry.file_size();
    }
  }
  return sizes;
}

void flip_a_bit(const fs::path& path, std::mt19937& random) {
  const auto at = static_cast<std::streamoff>(random() % fs::file_size(path));
  std::fstream file{path, std::ios::in | std::ios::out | std::ios::binary};
  const int byte = file.seekg(at).get();
  file.seekp(at).put(static_cast<char>(byte ^ (1 << random() % 8)));
}

class DamagedStore : public testing::Test {
 protected:
  /// Two tables, and a log that holds what came after them.
  void SetUp() override {
    Store store{sound, Access::kCreate};
    for (int key = 1; key <= 30; ++key) {
      store.put(std::to_string(key), contents[std::to_string(key)] = std::to_string(random()));
      store.commit();
      if (key == 10 || key == 20) {
        store.view().database()->flush();
      }
    }
  }

  void copy_afresh() const {
    fs::remove_all(copy);
    fs::copy(sound, copy, fs::copy_options::recursive);
  }

  const ScratchFolder folder;
  const fs::path sound = folder.path() / "sound";
  const fs::path copy = folder.path() / "copy";
  std::mt19937 random{1};
  Contents contents;
};

TEST_F(DamagedStore, IsReadWholeOrRefused) {
  int refusals = 0;
  for (const auto& [file, size] : files_in(sound)) {
    for (int round = 0; round < 16; ++round) {
      copy_afresh();
      if (round == 0) {
        fs::remove(copy / file);
      } else if (round % 2 == 0) {
        fs::resize_file(copy / file, random() % size);
      } else {
        flip_a_bit(copy / file, random);
      }
      for (const Access access : {Access::kReadOnly, Access::kCreate}) {
        try {
          EXPECT_EQ(read_store(copy, access), contents) << file << ", round " << round;
        } catch (const StoreError&) {
          ++refusals;
        }
      }
    }
  }
  EXPECT_GT(refusals, 100);
}

TEST_F(DamagedStore, IsLeftAsItIsUntilTheOperatorAcceptsTheLoss) {
  copy_afresh();
  for (const auto& [file, size] : files_in(copy)) {
    if (file.extension() == ".log") {
      fs::resize_file(copy / file, size - 1);
    }
  }
  const auto damaged = files_in(copy);
  const fs::path mark = copy / "rocksdb" / "SYNCED";
  EXPECT_THAT([&] { Store(copy, Access::kCreate); },
              ThrowsMessage<StoreError>(HasSubstr("delete " + mark.string())));
  EXPECT_EQ(files_in(copy), damaged);

  fs::remove(mark);
  contents.erase("30");
  EXPECT_EQ(read_store(copy, Access::kCreate), contents);
}

}  // namespace
}  // namespace fleetpulse::state
