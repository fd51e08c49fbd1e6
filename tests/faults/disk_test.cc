// The writer and the store on a disk that loses power or fills up.

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <rocksdb/db.h>

#include <climits>
#include <future>
#include <thread>

#include "daemon/service/writer.h"
#include "state/store/database.h"
#include "state/tables/schema.h"
#include "tests/faults/faulty_disk.h"
#include "tests/faults/noon.h"
#include "tests/support/scratch_folder.h"

namespace fleetpulse::service {
namespace {

using namespace std::chrono_literals;
using Access = state::Store::Access;
using Operation = FaultyDisk::Operation;
namespace fs = std::filesystem;

/// Returns why a body that holds one attempt was not acknowledged.
std::optional<std::string> send_job(Writer& writer, int job) {
  const auto outcome = std::make_shared<std::promise<Outcome>>();
  writer.submit({R"({"type": "job.ended", "time": 1772362800, "started": 1772359200, "gpus": 8,
                     "state": "completed", "job": ")" +
                     std::to_string(job) + "\"}",
                 {.arrival = kNoon},
                 [outcome](Outcome done) { outcome->set_value(std::move(done)); }});
  return outcome->get_future().get().failure;
}

/// The attempts that a restart finds. Its totals must agree with its facts.
std::int64_t attempts_in(const fs::path& data_dir) {
  state::Store store{data_dir, Access::kCreate};
  const auto snapshot = ingest::Ingester{store, {}}.pipeline().publish();
  std::int64_t in_facts = 0;
  std::int64_t in_totals = 0;
  state::kJobEvents.scan(snapshot->store, state::kJobEvents.under(kDefaultCluster),
                         [&](state::Name, state::ChunkId, const auto&) { ++in_facts; });
  state::kHourlyTotalsByClass.scan(
      snapshot->store, state::kHourlyTotalsByClass.under(kDefaultCluster),
      [&](Time, state::Name, state::Name, state::Name, state::Name, const goodput::Totals& totals) {
        in_totals += totals.attempts;
      });
  EXPECT_EQ(in_totals, in_facts);
  return in_facts;
}

bool eventually(const std::function<bool()>& holds) {
  const auto deadline = std::chrono::steady_clock::now() + 90s;
  while (!holds()) {
    if (std::chrono::steady_clock::now() > deadline) {
      return false;
    }
    std::this_thread::sleep_for(10ms);
  }
  return true;
}

class DiskTest : public testing::Test {
 protected:
  bool is_ready() const { return !latest.get()->why_not_ready(); }

  const ScratchFolder folder;
  const fs::path data_dir = folder.path() / "store";
  const std::shared_ptr<FaultyDisk> disk = std::make_shared<FaultyDisk>();
  const std::unique_ptr<rocksdb::Env> env = rocksdb::NewCompositeEnv(disk);
  Config config{.commit_interval = 0ms};
  Latest latest;
};

TEST_F(DiskTest, APowerCutAtAnyWriteLosesNothingThatWasAcknowledged) {
  std::mt19937 random(1);
  std::atomic<int> acknowledged = 0;
  std::map<fs::path, int> cuts;
  disk->before = [&](Operation, const fs::path&) {
    const fs::path copy = folder.path() / std::to_string(cuts.size());
    cuts[copy] = acknowledged;
    disk->copy_as_after_power_cut(data_dir, copy, random);
    return true;
  };
  // Creation, commits, flushes, a compaction, and a start that replays the log.
  for (int start = 0; start < 2; ++start) {
    state::Store store{data_dir, Access::kCreate, env.get()};
    const auto database = store.view().database();
    Writer writer(config, store, {}, latest, [] {});
    for (int body = 1; body <= 7; ++body) {
      ASSERT_EQ(send_job(writer, acknowledged), std::nullopt);
      ++acknowledged;
      if (body == 2) {
        database->flush();
      } else if (body == 4) {
        ASSERT_TRUE(database->rocks()->CompactRange({}, nullptr, nullptr).ok());
      }
    }
    ASSERT_TRUE(writer.stop());
    latest.set({});
  }

  EXPECT_GT(cuts.size(), 80);
  for (const auto& [copy, promised] : cuts) {
    EXPECT_THAT(attempts_in(copy), testing::AnyOf(promised, promised + 1)) << copy;
  }
}

TEST_F(DiskTest, InputPausesBeforeTheDiskIsFullAndNowStandsStill) {
  state::Store store{data_dir, Access::kCreate, env.get()};
  Writer writer(config, store, {}, latest, [] { ADD_FAILURE(); });
  ASSERT_EQ(send_job(writer, 1), std::nullopt);

  disk->free_bytes = 100 << 20;
  ASSERT_TRUE(eventually([&] { return !is_ready(); }));
  const auto paused = latest.get();
  EXPECT_EQ(paused->why_not_ready(), kDiskIsFull);
  EXPECT_EQ(send_job(writer, 2), kDiskIsFull);

  disk->free_bytes = 150 << 20;
  ASSERT_TRUE(eventually([&] { return latest.get() != paused; }));
  EXPECT_FALSE(is_ready());
  EXPECT_EQ(latest.get()->snapshot->now, paused->snapshot->now);

  disk->free_bytes = 200 << 20;
  ASSERT_TRUE(eventually([&] { return is_ready(); }));
  EXPECT_EQ(send_job(writer, 2), std::nullopt);
}

struct FirstFailure {
  const char* name;
  Operation operation;
  std::string_view file;
  int spared = 0;  ///< Such operations that still succeed.
};

class SuddenlyFullDisk : public DiskTest, public testing::WithParamInterface<FirstFailure> {
 protected:
  void SetUp() override {
    disk->before = [this](Operation operation, const fs::path& path) {
      if (is_filling && operation == GetParam().operation &&
          path.filename().string().find(GetParam().file) != std::string::npos &&
          seen++ == GetParam().spared) {
        disk->free_bytes = 0;
      }
      return disk->free_bytes > 0;
    };
  }

  /// Returns how many jobs were acknowledged.
  int send_until_full(Writer& writer, const state::Database& database) {
    is_filling = true;
    int sent = 0;
    while (sent < 10 && !send_job(writer, sent)) {
      ++sent;
      try {
        database.flush();  // As a backup does, while the writer commits.
      } catch (const state::DiskFull&) {
        break;
      }
    }
    EXPECT_EQ(send_job(writer, sent), kDiskIsFull);
    return sent;
  }

  std::atomic<bool> is_filling = false;
  int seen = 0;
};

TEST_P(SuddenlyFullDisk, PausesTheWriterWhichThenResumesByItself) {
  int sent = 0;
  {
    state::Store store{data_dir, Access::kCreate, env.get()};
    const auto database = store.view().database();
    Writer writer(config, store, {}, latest, [] { ADD_FAILURE(); });
    sent = send_until_full(writer, *database);
    EXPECT_FALSE(is_ready());

    disk->free_bytes = 1 << 30;
    ASSERT_TRUE(eventually([&] { return is_ready(); }));
    EXPECT_EQ(send_job(writer, sent), std::nullopt);
    EXPECT_TRUE(writer.stop());
    latest.set({});
  }
  EXPECT_EQ(attempts_in(data_dir), sent + 1);
}

TEST_F(DiskTest, AWriteThatFailsJustAfterAFlushSucceedsOnceThereIsRoom) {
  disk->before = [this](auto, const auto&) { return disk->free_bytes > 0; };
  state::Store store{data_dir, Access::kCreate, env.get()};
  disk->free_bytes = 0;
  store.put("key", "value");
  EXPECT_THROW(store.commit(), state::DiskFull);

  disk->free_bytes = 1 << 30;
  EXPECT_TRUE(eventually([&] {
    try {
      store.commit();
      return true;
    } catch (const state::DiskFull&) {
      return false;
    }
  }));
  EXPECT_EQ((state::Store{data_dir, Access::kReadOnly}.view().get("key")), "value");
}

/// Writes enough for the commit to become a table of its own. Each row's value is `version` again
/// and again, and one row is erased.
void write_much(state::Store& store, char version) {
  for (int row = 0; row < 200; ++row) {
    store.put("row " + std::to_string(row), std::string(100'000, version));
  }
  store.erase("row 7");
}

/// The version that all the rows have, or '?'.
char version_in(const state::View& view) {
  std::string versions;
  view.scan("row", "rox", [&](std::string_view, std::string_view value) {
    versions += value.back();
    return true;
  });
  return !versions.empty() && versions == std::string(199, versions[0]) ? versions[0] : '?';
}

TEST_F(DiskTest, ALargeCommitIsWholeOrAbsentAfterAPowerCut) {
  std::mt19937 random(1);
  std::atomic<char> committed = 0;
  std::map<fs::path, char> cuts;
  disk->before = [&](Operation, const fs::path&) {
    if (committed != 0) {
      const fs::path copy = folder.path() / std::to_string(cuts.size());
      cuts[copy] = committed;
      disk->copy_as_after_power_cut(data_dir, copy, random);
    }
    return true;
  };
  {
    state::Store store{data_dir, Access::kCreate, env.get()};
    for (const char version : {'a', 'b', 'c'}) {
      const state::View before = store.snapshot();
      store.write_through("row 7", "in the log");
      write_much(store, version);
      store.commit();
      EXPECT_NE(version_in(before), version);
      committed = version;
      store.put("small", "");
      store.commit();
    }
  }
  EXPECT_GT(cuts.size(), 10);
  for (const auto& [copy, promised] : cuts) {
    state::Store store{copy, Access::kCreate};
    store.erase("row 7");
    EXPECT_THAT(version_in(store.view()), testing::AnyOf(promised, promised + 1)) << copy;
    EXPECT_FALSE(fs::exists(copy / "rocksdb" / "NEXT_TABLE"));
  }
  EXPECT_EQ(version_in(state::Store{data_dir, Access::kReadOnly}.view()), 'c');
}

TEST_F(DiskTest, ALargeCommitThatFillsTheDiskAtAnyWriteSucceedsOnceThereIsRoom) {
  std::atomic<int> writes_left = INT_MAX;
  disk->before = [&](auto, const auto&) { return --writes_left >= 0; };
  const auto commits = [](state::Store& store) {
    try {
      store.commit();
      return true;
    } catch (const state::DiskFull&) {
      return false;
    }
  };
  for (int spared = 0;; ++spared) {
    const fs::path path = folder.path() / std::to_string(spared);
    state::Store store{path, Access::kCreate, env.get()};
    write_much(store, 'a');
    writes_left = spared;
    if (commits(store)) {
      EXPECT_GT(spared, 2);
      break;
    }
    writes_left = INT_MAX;
    ASSERT_TRUE(eventually([&] { return commits(store); })) << spared;
    EXPECT_EQ(version_in(state::Store{path, Access::kReadOnly}.view()), 'a') << spared;
  }
}

TEST_P(SuddenlyFullDisk, LosesNothingIfTheWriterStopsMeanwhile) {
  int sent = 0;
  {
    state::Store store{data_dir, Access::kCreate, env.get()};
    const auto database = store.view().database();
    Writer writer(config, store, {}, latest, [] {});
    sent = send_until_full(writer, *database);
    writer.stop();
    latest.set({});
  }
  EXPECT_THAT(attempts_in(data_dir), testing::AnyOf(sent, sent + 1));
}

INSTANTIATE_TEST_SUITE_P(At, SuddenlyFullDisk,
                         testing::Values(FirstFailure{"JournalWrite", Operation::kAppend, ".log"},
                                         FirstFailure{"JournalSync", Operation::kSync, ".log"},
                                         FirstFailure{"Commit", Operation::kAppend, ".log", 1},
                                         FirstFailure{"Flush", Operation::kAppend, ".sst"},
                                         FirstFailure{"Manifest", Operation::kAppend, "MANIFEST"}),
                         [](const auto& each) { return each.param.name; });

}  // namespace
}  // namespace fleetpulse::service
