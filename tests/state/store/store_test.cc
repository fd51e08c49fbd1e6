#include "state/store/store.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <fstream>
#include <map>
#include <random>
#include <sstream>
#include <thread>

#include "state/store/database.h"
#include "state/tables/chunks.h"
#include "state/tables/schema.h"
#include "tests/support/scratch_folder.h"

namespace fleetpulse::state {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;
using Access = Store::Access;
using Contents = std::map<std::string, std::string>;

Contents scan(const View& view, std::string_view from, std::string_view to, std::size_t limit) {
  Contents found;
  view.scan(from, to, [&](std::string_view key, std::string_view value) {
    EXPECT_TRUE(found.empty() || found.rbegin()->first < key);
    found.emplace(key, value);
    return found.size() < limit;
  });
  return found;
}

TEST(Store, BehavesLikeAMapThatForgetsWhatWasNotCommitted) {
  const ScratchFolder folder;
  auto store = std::make_unique<Store>(folder.path(), Access::kCreate);
  Contents model;
  Contents committed;
  std::mt19937 random(1);
  const auto any_key = [&] { return std::string(1, static_cast<char>('a' + random() % 20)); };

  for (int step = 0; step < 3000; ++step) {
    const std::string key = any_key();
    if (const auto action = random() % 500; action == 0) {
      store.reset();
      store = std::make_unique<Store>(folder.path(), Access::kReadWrite);
      model = committed;
    } else if (action < 15) {
      store->commit();
      committed = model;
    } else if (action < 200) {
      store->erase(key);
      model.erase(key);
    } else {
      store->put(key, model[key] = std::to_string(step).substr(1));
    }

    const std::string from = any_key();
    const std::string to = std::max(from, any_key());
    const std::size_t limit = 1 + random() % 10;
    Contents expected{model.lower_bound(from), model.lower_bound(to)};
    while (expected.size() > limit) {
      expected.erase(std::prev(expected.end()));
    }
    ASSERT_EQ(scan(store->view(), from, to, limit), expected) << step;
    ASSERT_EQ(store->view().get(from),
              model.contains(from) ? std::optional{model[from]} : std::nullopt);
  }
}

TEST(Store, KeepsEverySnapshotAsItWasWhateverTheRowsSizesAndOrder) {
  Store store;
  Contents model;
  std::vector<std::pair<View, Contents>> snapshots;
  std::mt19937 random(1);
  for (int step = 0; step < 20'000; ++step) {
    // One table is written in order, one in reverse and two at random.
    const auto table = random() % 4;
    const std::array numbers{step / 8, 9000 - step / 8, static_cast<int>(random() % 300)};
    const std::string key = std::string{'c', '\0', static_cast<char>('a' + table)} +
                            std::to_string(10'000 + numbers.at(std::min(table, 2UL)));
    if (random() % 5 < (step / 5000 == 2 ? 4U : 1U)) {
      store.erase(key);
      model.erase(key);
    } else {
      const auto size = random() % (random() % 50 == 0 ? 10'000 : 200);
      store.put(key, model[key] = std::string(size, static_cast<char>(step)));
    }
    ASSERT_EQ(store.view().get(key),
              model.contains(key) ? std::optional{model[key]} : std::nullopt);
    if (random() % 1000 == 0) {
      snapshots.emplace_back(store.snapshot(), model);
    }
  }
  ASSERT_GT(snapshots.size(), 10);
  for (const auto& [view, then] : snapshots) {
    EXPECT_TRUE(scan(view, "", "d", SIZE_MAX) == then);
  }
  for (const auto& [key, value] : model) {
    store.erase(key);
  }
  EXPECT_EQ(store.uncommitted_bytes(), 0);
}

TEST(Store, LeavesAnErasedKeyInNoFileOnceCompacted) {
  const ScratchFolder folder;
  Store store{folder.path(), Access::kCreate};
  const auto files_with_key = [&] {
    return std::ranges::count_if(std::filesystem::directory_iterator{folder.path() / "rocksdb"},
                                 [](const auto& file) {
                                   std::ostringstream bytes;
                                   bytes << std::ifstream{file.path()}.rdbuf();
                                   return bytes.str().find("the last key") != std::string::npos;
                                 });
  };
  store.put("a key that stays", "");
  store.put("the last key", "");
  store.commit();
  store.view().database()->flush();
  EXPECT_EQ(scan(store.view(), "a", "z", 9).size(), 2);
  store.erase("the last key");
  store.commit();
  EXPECT_EQ(scan(store.view(), "a", "z", 9).size(), 1);
  EXPECT_GT(files_with_key(), 0);

  store.view().database()->compact("", "\xff");
  // RocksDB deletes the files that it has replaced in the background.
  for (int tries = 0; tries < 1000 && files_with_key() > 0; ++tries) {
    std::this_thread::sleep_for(std::chrono::milliseconds{10});
  }
  EXPECT_EQ(files_with_key(), 0);
}

TEST(Store, TakesOneWriterAndAnyNumberOfReaders) {
  const ScratchFolder folder;
  Store writer{folder.path(), Access::kCreate};
  writer.put("committed", "");
  writer.commit();
  writer.put("pending", "");

  EXPECT_THROW((Store{folder.path(), Access::kCreate}), StoreInUse);
  const Store reader{folder.path(), Access::kReadOnly};
  EXPECT_EQ(scan(reader.view(), "a", "z", 9), (Contents{{"committed", ""}}));
}

TEST(Store, RefusesANewerFormatUntouched) {
  const ScratchFolder folder;
  std::ofstream{folder.path() / "format-version"} << "99\n";
  EXPECT_THAT([&] { Store(folder.path(), Access::kCreate); },
              ThrowsMessage<StoreError>(HasSubstr("format 99, from a newer fleetpulse")));
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator{folder.path()}, {}), 1);
}

TEST(Store, IsNotCreatedByThoseWhoOnlyExpectOne) {
  const ScratchFolder folder;
  EXPECT_THAT([&] { Store(folder.path() / "typo", Access::kReadOnly); },
              ThrowsMessage<StoreError>(HasSubstr("no store in")));
  EXPECT_TRUE(std::filesystem::is_empty(folder.path()));
}

TEST(Keys, SortAsTheirPartsAndKeepClustersAndNamesApart) {
  Store store;
  const Table<std::string, Name, Descending<std::int64_t>> table{'T'};
  for (const std::int64_t number : {-1, 255, 0, 256}) {
    table.put(store, "c", "job\xff", {number}, "wanted");
    table.put(store, "c", "job\xff\xff", {number}, "another job");
    table.put(store, "cT", "job\xff", {number}, "another cluster");
  }
  std::vector<std::int64_t> numbers;
  table.scan(store.view(), table.under("c", Name{"job\xff"}),
             [&](Name, auto number, const std::string& value) {
               EXPECT_EQ(value, "wanted");
               numbers.push_back(number.value);
             });
  EXPECT_THAT(numbers, ElementsAre(256, 255, 0, -1));
}

TEST(Records, ComeBackAsTheyWentInAndRefuseToBeCutShort) {
  Descriptors descriptors{.hardware = "h100", .gpus = 0.5, .nodes = {"n1", "n2"}};
  descriptors.features = {{"layers", 32.0}, {"optimizer", "adam"}};
  const JobEvent first{.type = JobEventType::kEnded,
                       .time = Time{Duration{1'772'359'200'123}},
                       .step = std::int64_t{1} << 53,
                       .started = Time{Duration{-1}},
                       .descriptors = std::make_shared<const Descriptors>(descriptors)};
  const std::vector<JobEvent> events{first, JobEvent{}, first};

  EncodedEvents encoded;
  encoded.append(first);
  const std::string one = encoded.bytes();
  encoded.append(events[1]);
  encoded.append(events[2]);
  EXPECT_EQ(decode<std::vector<JobEvent>>(encoded.bytes()), events);
  EXPECT_LT(encoded.bytes().size(), 2 * one.size() - 20) << "repeated descriptors are not stored";
  for (std::size_t size = 1; size < one.size(); ++size) {
    EXPECT_THROW(decode<std::vector<JobEvent>>(one.substr(0, size)), StoreError) << size;
  }
}

TEST(Records, ChunksComeBackAsTheyWentIn) {
  std::mt19937 random(1);
  const auto any_time = [&] { return Time{Duration{1'772'359'200'000 + random() % 100'000}}; };
  const auto any_step = [&] { return static_cast<std::int64_t>(random() % 1000); };
  const auto maybe = [&] { return random() % 2 == 0 ? std::optional{0.1} : std::nullopt; };
  std::vector<JobEvent> events;
  std::vector<goodput::Slice> slices;
  EncodedEvents encoded_events;
  EncodedSlices encoded_slices;
  for (int index = 0; index < 200; ++index) {
    encoded_events.append(events.emplace_back(
        JobEvent{.type = random() % 4 == 0 ? JobEventType::kCheckpoint : JobEventType::kProgress,
                 .time = any_time(),
                 .step = any_step(),
                 .throughput = maybe(),
                 .gpu_util = maybe(),
                 .revision = random() % 4 == 0 ? 1 : 0}));
    encoded_slices.append(slices.emplace_back(
        goodput::Slice{any_time(), any_time(), goodput::Part::kTraining, any_step(), any_step()}));
  }
  EXPECT_EQ(decode<std::vector<JobEvent>>(encoded_events.bytes()), events);
  EXPECT_EQ(decode<std::vector<goodput::Slice>>(encoded_slices.bytes()), slices);
}

TEST(Records, HoldTotalsBeyondSixtyFourBits) {
  goodput::Totals totals{.allocated = goodput::gpu_time(1e7, 1000 * kDay), .attempts = -3};
  totals.buckets[goodput::Bucket::kLost] = -totals.allocated;
  EXPECT_TRUE(decode<goodput::Totals>(encode(totals)) == totals);
}

}  // namespace
}  // namespace fleetpulse::state
