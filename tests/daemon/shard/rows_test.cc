#include "daemon/shard/rows.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <vector>

namespace fleetpulse::shard {
namespace {

using Rows = std::map<std::string, std::string, std::less<>>;

struct Record {
  std::string key;
  std::string payload;
};

RowSink writing_to(Rows& rows) {
  return [&rows](std::string_view key, std::optional<std::string_view> value) {
    rows.erase(std::string{key});
    if (value) {
      rows.emplace(key, *value);
    }
  };
}

/// As Kafka's cleaner does to the first `count` records.
std::vector<Record> compacted(const std::vector<Record>& log, std::size_t count) {
  std::vector<Record> left;
  for (auto record = log.begin(); record != log.end(); ++record) {
    const auto is_same = [&](const Record& later) { return later.key == record->key; };
    if (record >= log.begin() + static_cast<std::ptrdiff_t>(count) ||
        std::none_of(record + 1, log.end(), is_same)) {
      left.push_back(*record);
    }
  }
  return left;
}

TEST(ChangelogRows, ComeBackWholeHoweverMuchOfTheLogIsCompacted) {
  for (int seed = 0; seed < 10; ++seed) {
    std::mt19937_64 random(seed);
    Rows expected;
    std::vector<Record> log;
    for (int write = 0; write < 12; ++write) {
      const std::string key(1, static_cast<char>('a' + random() % 3));
      const std::array<std::size_t, 4> sizes{0, 9, 600'000, 1'600'000};
      std::optional value = std::string(sizes[random() % 4], static_cast<char>('A' + write));
      value = random() % 5 == 0 ? std::nullopt : value;
      writing_to(expected)(key, value);
      write_row(key, value, [&](std::string_view record_key, auto payload) {
        log.push_back({std::string{record_key}, std::string{payload.value_or("")}});
        EXPECT_LT(log.back().payload.size(), kMaxRecordBytes);
      });
    }
    for (std::size_t count = 0; count <= log.size(); count += 1 + random() % 3) {
      Rows restored;
      RowReader reader;
      for (const Record& record : compacted(log, count)) {
        reader.read(record.key, record.payload, writing_to(restored));
      }
      EXPECT_TRUE(restored == expected) << "seed " << seed << ", compacted up to " << count;
    }
  }
}

TEST(ChangelogRows, AnotherProgramsRecordIsRefused) {
  Rows rows;
  EXPECT_THROW(RowReader{}.read("key", "{}", writing_to(rows)), state::StoreError);
  EXPECT_THROW(RowReader{}.read("row", "{}", writing_to(rows)), state::StoreError);
}

TEST(Layout, AClustersShardNeverChanges) {
  const Layout layout{Config{.kafka = {.brokers = "unused"}}};
  EXPECT_EQ(layout.shard_of(""), kFirstShard);
  EXPECT_EQ(layout.shard_of("123456789"), 0xCBF43926 % 12);  // CRC-32's check value.
  EXPECT_EQ(layout.shard_of_key(state::kJobHeads.key("123456789", "job")), 0xCBF43926 % 12);
}

}  // namespace
}  // namespace fleetpulse::shard
