#include "state/database.h"

#include <fmt/core.h>
#include <rocksdb/cache.h>
#include <rocksdb/db.h>
#include <rocksdb/filter_policy.h>
#include <rocksdb/table.h>
#include <rocksdb/write_batch.h>

#include "state/overlay.h"

namespace fleetpulse::state {
namespace {

constexpr std::size_t kBlockCacheBytes = 64 << 20;
constexpr double kBloomBitsPerKey = 10;
constexpr int kReadOnlyOpenTries = 5;

void check(const rocksdb::Status& status, std::string_view doing) {
  if (status.IsNoSpace()) {
    throw DiskFull(fmt::format("cannot {} the store: its disk is full", doing));
  }
  if (!status.ok()) {
    throw StoreError(fmt::format("cannot {} the store: {}", doing, status.ToString()));
  }
}

rocksdb::Options options(rocksdb::Env* env) {
  rocksdb::BlockBasedTableOptions tables;
  tables.block_cache = rocksdb::NewLRUCache(kBlockCacheBytes);
  // Every new job is first looked up and not found.
  tables.filter_policy.reset(rocksdb::NewBloomFilterPolicy(kBloomBitsPerKey));

  rocksdb::Options options;
  options.env = env != nullptr ? env : rocksdb::Env::Default();
  options.create_if_missing = true;
  options.table_factory.reset(rocksdb::NewBlockBasedTableFactory(tables));
  options.memtable_whole_key_filtering = true;
  options.memtable_prefix_bloom_size_ratio = 0.02;
  options.compression = rocksdb::kLZ4Compression;
  options.level_compaction_dynamic_level_bytes = true;
  options.info_log_level = rocksdb::WARN_LEVEL;
  options.keep_log_file_num = 3;
  options.stats_dump_period_sec = 0;
  return options;
}

bool is_locked(const rocksdb::Status& status) {
  return status.IsIOError() && status.ToString().find("LOCK") != std::string::npos &&
         status.ToString().find("While open") == std::string::npos;
}

}  // namespace

std::shared_ptr<const Database> Database::open(const std::filesystem::path& folder, bool read_only,
                                               rocksdb::Env* env) {
  rocksdb::DB* rocks = nullptr;
  rocksdb::Status status;
  if (read_only) {
    // A running daemon may compact a file away between its being listed and opened.
    for (int tries = 0; tries < kReadOnlyOpenTries && rocks == nullptr; ++tries) {
      status = rocksdb::DB::OpenForReadOnly(options(env), folder, &rocks);
    }
  } else {
    status = rocksdb::DB::Open(options(env), folder, &rocks);
  }
  if (is_locked(status)) {
    throw StoreInUse(fmt::format("the store in {} is in use by another fleetpulse",
                                 folder.parent_path().string()));
  }
  check(status, "open");
  return std::make_shared<const Database>(std::shared_ptr<rocksdb::DB>{rocks});
}

Database::Database(std::shared_ptr<rocksdb::DB> rocks)
    : rocks_(std::move(rocks)), snapshot_(rocks_->GetSnapshot()) {}

Database::~Database() {
  rocks_->ReleaseSnapshot(snapshot_);
}

std::optional<std::string> Database::get(std::string_view key) const {
  rocksdb::ReadOptions reading;
  reading.snapshot = snapshot_;
  std::string value;
  const rocksdb::Status status = rocks_->Get(reading, key, &value);
  if (status.IsNotFound()) {
    return std::nullopt;
  }
  check(status, "read");
  return value;
}

bool Database::scan(std::string_view from, std::string_view to, const View::Visitor& visit) const {
  const rocksdb::Slice upper_bound{to};
  rocksdb::ReadOptions reading;
  reading.snapshot = snapshot_;
  reading.iterate_upper_bound = &upper_bound;
  const std::unique_ptr<rocksdb::Iterator> cursor{rocks_->NewIterator(reading)};
  for (cursor->Seek(from); cursor->Valid(); cursor->Next()) {
    if (!visit(cursor->key().ToStringView(), cursor->value().ToStringView())) {
      return false;
    }
  }
  check(cursor->status(), "read");
  return true;
}

std::shared_ptr<const Database> Database::commit(const Overlay& writes) const {
  rocksdb::WriteBatch batch{writes.bytes()};
  for (const Overlay::Entry& entry : writes.entries()) {
    check(entry.value() ? batch.Put(entry.key(), *entry.value()) : batch.Delete(entry.key()),
          "write to");
  }
  rocksdb::WriteOptions writing;
  writing.sync = true;
  check(rocks_->Write(writing, &batch), "write to");
  return std::make_shared<const Database>(rocks_);
}

void Database::write_through(std::string_view key, std::string_view value) const {
  check(rocks_->Put({}, key, value), "write to");
}

void Database::sync() const {
  check(rocks_->SyncWAL(), "write to");
}

std::optional<std::uint64_t> Database::free_disk_bytes() const {
  std::uint64_t bytes = 0;
  const bool is_known = rocks_->GetEnv()->GetFreeSpace(rocks_->GetName(), &bytes).ok();
  return is_known ? std::optional{bytes} : std::nullopt;
}

}  // namespace fleetpulse::state
