#include <gtest/gtest.h>
#include <rocksdb/perf_context.h>

#include "state/store/store.h"
#include "tests/support/scratch_folder.h"

namespace fleetpulse::state {
namespace {

TEST(AViewFromBeforeACommit, FindsEachNextKeyWithoutSteppingOverAllTheRest) {
  constexpr std::uint64_t kKeys = 500;
  const ScratchFolder folder;
  Store store{folder.path(), Store::Access::kCreate};
  for (std::uint64_t number = 0; number < kKeys; ++number) {
    store.put(std::to_string(1000 + number), "value");
  }
  const View view = store.snapshot();
  store.commit();

  rocksdb::SetPerfLevel(rocksdb::kEnableCount);
  rocksdb::get_perf_context()->Reset();
  std::uint64_t found = 0;
  for (std::string from = "0"; found < kKeys; ++found) {
    view.scan(std::string{from}, "9", [&](std::string_view key, std::string_view) {
      from = std::string{key} + '\0';
      return false;
    });
    ASSERT_EQ(from, std::to_string(1000 + found) + '\0');
  }
  EXPECT_GE(rocksdb::get_perf_context()->seek_on_memtable_count, kKeys);
  EXPECT_LE(rocksdb::get_perf_context()->next_on_memtable_count, 2 * kKeys);
}

}  // namespace
}  // namespace fleetpulse::state
