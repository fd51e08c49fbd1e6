#include "daemon/ingest/ingester.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>
#include <sstream>

#include "state/store/database.h"
#include "state/tables/schema.h"
#include "tests/support/scratch_folder.h"

namespace fleetpulse::ingest {
namespace {

using state::kNoCluster;
using state::Store;
using Access = Store::Access;

constexpr Time kArrival{std::chrono::seconds{1'772'359'200}};
constexpr std::string_view kOneAttemptAndOneMistake =
    R"({"type":"job.ended","time":1772359200,"started":1772355600,"job":1,"state":"failed","gpus":8})"
    "\nnot json\n";
/// Without repeats, so that compression cannot hide it from a search.
constexpr std::string_view kSecret = "hf_Zq8vK3mXw1Lr9TbY";

class IngesterTest : public testing::Test {
 protected:
  /// Opens the store, and expects it to hold kOneAttemptAndOneMistake once, in the cluster `east`.
  void expect_body_is_stored(Access access) {
    Store store{folder.path(), access};
    Ingester ingester{store, {}};
    ingester.pipeline().commit();
    EXPECT_EQ(state::kJobHeads.get_or_default(store.view(), "east", "1").attempts, 1);
    EXPECT_TRUE(state::kRejected.contains(store.view(), kNoCluster, {1}));
    EXPECT_FALSE(state::kRejected.contains(store.view(), kNoCluster, {2}));
  }

  /// Stores a rejection in a store that needs a rebuild, as one of release 0.1.0 does.
  void store_old_rejection(std::string_view text) {
    Store store{folder.path(), Access::kCreate};
    state::kRejected.put(store, kNoCluster, {1}, {.rejection = {.text = std::string{text}}});
    store.commit();
    store.view().database()->flush();
  }

  bool is_secret_on_disk() const {
    for (const auto& file : std::filesystem::recursive_directory_iterator{folder.path()}) {
      std::ostringstream bytes;
      if (file.is_regular_file()) {
        bytes << std::ifstream{file.path()}.rdbuf();
      }
      if (bytes.view().find(kSecret) != std::string_view::npos) {
        return true;
      }
    }
    return false;
  }

  const ScratchFolder folder;
};

TEST_F(IngesterTest, KeepsAnAcknowledgedBodyThroughACrashAndReadsItOnce) {
  {
    Store store{folder.path(), Access::kCreate};
    Ingester ingester{store, {}};
    Turns turns;
    const Receipt receipt = ingester.ingest_journaled(
        kOneAttemptAndOneMistake, {.arrival = kArrival, .cluster = "east"}, turns);
    store.sync();
    EXPECT_EQ(receipt.accepted, 1);
    EXPECT_EQ(receipt.rejected, 1);
  }
  for (const Access access : {Access::kReadOnly, Access::kReadWrite, Access::kReadWrite}) {
    expect_body_is_stored(access);
  }
}

TEST_F(IngesterTest, ReplaysTheRawBodyInAJournalOfFormatOne) {
  {
    Store store{folder.path(), Access::kCreate};
    state::kJournal.put(store, kNoCluster, 1,
                        {std::string{kOneAttemptAndOneMistake}, kArrival, "east", "UTC", "auto"});
    store.commit();
  }
  for (const Access access : {Access::kReadOnly, Access::kReadWrite, Access::kReadWrite}) {
    expect_body_is_stored(access);
  }
}

TEST_F(IngesterTest, RedactsAnOldRejectionInMemoryAndThenOnDisk) {
  store_old_rejection(kSecret);
  for (const Access access : {Access::kReadOnly, Access::kReadWrite}) {
    ASSERT_TRUE(is_secret_on_disk());
    Store store{folder.path(), access};
    const Ingester ingester{store, {}};
    EXPECT_EQ(state::kRejected.get(store.view(), kNoCluster, {1}).value().rejection.text, "");
  }
  EXPECT_FALSE(is_secret_on_disk());
}

TEST_F(IngesterTest, RemovesASecretFromDiskAfterACrashJustAfterItsRedaction) {
  store_old_rejection(kSecret);
  store_old_rejection("");
  ASSERT_TRUE(is_secret_on_disk());
  {
    Store store{folder.path(), Access::kReadWrite};
    const Ingester ingester{store, {}};
  }
  EXPECT_FALSE(is_secret_on_disk());
}

TEST_F(IngesterTest, ShowsAnEventThatThePipelineRejectsWithItsLine) {
  Store store;
  std::vector<Rejection> rejections;
  Ingester{store, {}}.ingest(
      "\n"
      R"({"type":"power.reading","time":1772359200,"board":"b","watts":301,"limit_watts":100})",
      {.arrival = kArrival}, {}, [&](const Rejection& each) { rejections.push_back(each); });
  ASSERT_EQ(rejections.size(), 1);
  EXPECT_EQ(rejections[0].line, 2);
  EXPECT_THAT(rejections[0].text, testing::HasSubstr("301"));
}

}  // namespace
}  // namespace fleetpulse::ingest
