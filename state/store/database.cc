#include "state/store/database.h"

#include <absl/cleanup/cleanup.h>
#include <fmt/core.h>
#include <rocksdb/cache.h>
#include <rocksdb/db.h>
#include <rocksdb/file_checksum.h>
#include <rocksdb/filter_policy.h>
#include <rocksdb/listener.h>
#include <rocksdb/sst_file_writer.h>
#include <rocksdb/table.h>
#include <rocksdb/transaction_log.h>
#include <rocksdb/write_batch.h>
#include <sys/stat.h>

#include <atomic>
#include <cerrno>
#include <system_error>
#include <utility>

#include "state/store/overlay.h"
#include "state/store/sync_mark.h"

namespace fleetpulse::state {
namespace {

constexpr std::size_t kBlockCacheBytes = 64 << 20;
constexpr std::size_t kMemtableBytes = 32 << 20;
/// A smaller commit would make a table too small to be worth merging with the others.
constexpr std::size_t kLeastBytesAsTable = 16 << 20;
constexpr double kBloomBitsPerKey = 10;
constexpr int kReadOnlyOpenTries = 5;

/// The output parameter of DB::Open.
#if ROCKSDB_MAJOR >= 11
using Opened = std::unique_ptr<rocksdb::DB>;
#else
using Opened = rocksdb::DB*;
#endif

constexpr std::string_view kRemedy =
    "restore a backup, or move the store aside and let a new one read Kafka from its beginning";

void check(const rocksdb::Status& status, std::string_view doing) {
  if (status.IsNoSpace()) {
    throw DiskFull(fmt::format("cannot {} the store: its disk is full", doing));
  }
  if (status.IsCorruption()) {
    throw StoreDamaged(fmt::format("the store is damaged ({}); {}", status.ToString(), kRemedy));
  }
  if (!status.ok()) {
    throw StoreError(fmt::format("cannot {} the store: {}", doing, status.ToString()));
  }
}

/// After a failed write, RocksDB 7 recovers onto a new log only if its memtable holds something.
/// Otherwise it goes on with the broken log, and aborts. So an unlogged write goes first, and
/// `writing` keeps a flush from coming between the two.
void write(rocksdb::DB& rocks, Mutex& writing, rocksdb::WriteBatch& batch, bool sync) {
  rocksdb::WriteOptions unlogged;
  unlogged.disableWAL = true;
  rocksdb::WriteOptions logged;
  logged.sync = sync;
  const Lock lock(writing);
  check(rocks.Delete(unlogged, /*key=*/""), "write to");
  check(rocks.Write(logged, &batch), "write to");
}

/// Once RocksDB 7 has recovered from a failed write, adding a table to it aborts the process.
struct FailureWatch : rocksdb::EventListener {
  void OnBackgroundError(rocksdb::BackgroundErrorReason /*reason*/,
                         rocksdb::Status* /*error*/) override {
    has_failed = true;
  }

  std::atomic<bool> has_failed = false;
};

bool has_ever_failed(const rocksdb::DB& rocks) {
  return static_cast<const FailureWatch&>(*rocks.GetDBOptions().listeners.front()).has_failed;
}

void copy_rows(const Overlay& writes, auto& into) {
  for (Overlay::Cursor row = writes.from(""); !row.at_end(); row.next()) {
    check(row->value ? into.Put(row->key, *row->value) : into.Delete(row->key), "write to");
  }
}

/// Removes the table that `write_as_table` was writing. After a crash its name may be a second link
/// to a table of the store, so it must never be overwritten instead.
std::string clear_next_table(rocksdb::DB& rocks) {
  std::string path = rocks.GetName() + "/NEXT_TABLE";
  if (!rocks.GetEnv()->FileExists(path).IsNotFound()) {
    check(rocks.GetEnv()->DeleteFile(path), "write to");
  }
  return path;
}

/// Adds the rows, which are in order already, as one synced table. That is as atomic as a batch,
/// and spares them the log and the memtable, which would take three times the work. Returns false,
/// having added nothing, if a batch must do.
bool write_as_table(rocksdb::DB& rocks, Mutex& writing, const Overlay& writes) {
  if (writes.bytes() < kLeastBytesAsTable || has_ever_failed(rocks)) {
    return false;
  }
  const std::string path = clear_next_table(rocks);
  const absl::Cleanup free_the_room = [&] { rocks.GetEnv()->DeleteFile(path); };
  rocksdb::Options quick = rocks.GetOptions();
  quick.bottommost_compression = quick.compression;
  rocksdb::SstFileWriter writer{rocksdb::EnvOptions{}, quick, rocks.DefaultColumnFamily(),
                                /*invalidate_page_cache=*/false};
  check(writer.Open(path), "write to");
  copy_rows(writes, writer);
  rocksdb::ExternalSstFileInfo table;
  check(writer.Finish(&table), "write to");

  rocksdb::IngestExternalFileArg request;
  request.column_family = rocks.DefaultColumnFamily();
  request.external_files = {path};
  request.files_checksums = {table.file_checksum};
  request.files_checksum_func_names = {table.file_checksum_func_name};
  request.options.verify_file_checksum = false;
  request.options.write_global_seqno = false;
  request.options.move_files = true;
  const Lock lock(writing);
  if (has_ever_failed(rocks)) {
    return false;
  }
  check(rocks.IngestExternalFiles({request}), "write to");
  return true;
}

rocksdb::Options options(rocksdb::Env* env) {
  rocksdb::BlockBasedTableOptions tables;
  tables.block_cache = rocksdb::NewLRUCache(kBlockCacheBytes);
  // Every new job is first looked up and not found.
  tables.filter_policy.reset(rocksdb::NewBloomFilterPolicy(kBloomBitsPerKey));

  rocksdb::Options options;
  options.env = env != nullptr ? env : rocksdb::Env::Default();
  options.table_factory.reset(rocksdb::NewBlockBasedTableFactory(tables));
  options.listeners = {std::make_shared<FailureWatch>()};
  options.write_buffer_size = kMemtableBytes;
  options.memtable_whole_key_filtering = true;
  options.memtable_prefix_bloom_size_ratio = 0.02;
  options.avoid_flush_during_shutdown = true;  // The write-ahead log has every write.
  options.compression = rocksdb::kLZ4Compression;
  options.bottommost_compression = rocksdb::kZSTD;  // Where history comes to rest.
  options.bottommost_compression_opts.level = 1;
  options.bottommost_compression_opts.enabled = true;
  options.level0_file_num_compaction_trigger = 8;
  options.level_compaction_dynamic_level_bytes = true;
  options.info_log_level = rocksdb::WARN_LEVEL;
  options.max_manifest_file_size = 1;  // Each change writes a new manifest: see `compact`.
  options.keep_log_file_num = 3;
  options.stats_dump_period_sec = 0;
  // Without file checksums, a backup would pass verification with a table that was already corrupt.
  options.file_checksum_gen_factory = rocksdb::GetFileChecksumGenCrc32cFactory();
  return options;
}

/// Refuses a database that has lost anything that was synced.
std::unique_ptr<rocksdb::DB> open_to_read(const std::filesystem::path& folder, rocksdb::Env* env) {
  // A running daemon may compact a file away between its being listed and opened.
  for (int tries = 1;; ++tries) {
    const SyncMark synced = SyncMark::read(folder).value_or(SyncMark{});
    Opened opened = nullptr;
    const rocksdb::Status status = rocksdb::DB::OpenForReadOnly(options(env), folder, &opened);
    std::unique_ptr<rocksdb::DB> rocks{std::exchange(opened, nullptr)};
    if (rocks && SyncMark::of(*rocks).covers(synced)) {
      return rocks;
    }
    if (tries == kReadOnlyOpenTries) {
      check(status.IsPathNotFound() ? rocksdb::Status::Corruption(status.getState()) : status,
            "open");
      throw StoreDamaged(fmt::format(
          "the store is damaged (writes that were synced are gone); {}. To go on from what is "
          "left instead, delete {}",
          kRemedy, SyncMark::path_in(folder).string()));
    }
  }
}

void check_lock(const rocksdb::Status& status, const std::filesystem::path& folder) {
  const std::string message = status.ToString();
  if (!status.IsIOError() || status.IsNoSpace() || message.find("/LOCK: ") == std::string::npos) {
    return;
  }
  const std::string store = folder.parent_path().string();
  const std::string cause = message.substr(message.rfind(": ") + 2);
  if (cause == std::generic_category().message(EAGAIN) ||
      message.find("lock hold by current process") != std::string::npos) {
    throw StoreInUse(fmt::format("the store in {} is in use by another fleetpulse", store));
  }
  throw StoreError(fmt::format("cannot write to the store in {}: {}", store, cause));
}

std::optional<Database::FileId> lock_file_in(const std::filesystem::path& folder) {
  struct stat file = {};
  return ::stat((folder / "LOCK").c_str(), &file) == 0
             ? std::optional{Database::FileId{file.st_dev, file.st_ino}}
             : std::nullopt;
}

std::unique_ptr<rocksdb::DB> open_to_write(const std::filesystem::path& folder, rocksdb::Env* env) {
  rocksdb::Options chosen = options(env);
  if (SyncMark::read(folder)) {
    // Try the lock first: DB::Open would rotate the lock holder's LOG file before it failed.
    rocksdb::FileLock* lock = nullptr;
    const rocksdb::Status locked = chosen.env->LockFile(folder / "LOCK", &lock);
    check_lock(locked, folder);
    check(locked, "open");
    check(chosen.env->UnlockFile(lock), "open");
    // Check for damage read-only: opening to write would delete whatever follows the damage.
    open_to_read(folder, env);
  } else {
    chosen.create_if_missing = true;
  }
  Opened opened = nullptr;
  const rocksdb::Status status = rocksdb::DB::Open(chosen, folder, &opened);
  std::unique_ptr<rocksdb::DB> rocks{std::exchange(opened, nullptr)};
  check_lock(status, folder);
  check(status, "open");
  clear_next_table(*rocks);
  SyncMark::of(*rocks).write(folder);
  return rocks;
}

}  // namespace

struct Database::Cursor {
  rocksdb::Slice upper_bound;  // Valid only during a scan.
  std::unique_ptr<rocksdb::Iterator> rows;
};

std::shared_ptr<const Database> Database::open(const std::filesystem::path& folder, bool read_only,
                                               rocksdb::Env* env) {
  auto rocks = read_only ? open_to_read(folder, env) : open_to_write(folder, env);
  return std::make_shared<const Database>(std::move(rocks), std::make_shared<Mutex>(),
                                          lock_file_in(folder));
}

Database::Database(std::shared_ptr<rocksdb::DB> rocks, std::shared_ptr<Mutex> writing,
                   std::optional<FileId> lock_file)
    : rocks_(std::move(rocks)),
      writing_(std::move(writing)),
      lock_file_(std::move(lock_file)),
      snapshot_(rocks_->GetSnapshot()) {}

Database::~Database() {
  drop_idle_cursors();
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

// Making an iterator costs more than a short scan, and one that stays in a table keeps its blocks.
bool Database::scan(std::string_view from, std::string_view to, const View::Visitor& visit) const {
  const char table = table_tag_in(from);
  std::unique_ptr<Cursor> cursor;
  {
    const Lock lock(cursors_mutex_);
    cursor = std::move(idle_cursors_[table]);
  }
  if (!cursor) {
    cursor = std::make_unique<Cursor>();
    rocksdb::ReadOptions reading;
    reading.snapshot = snapshot_;
    reading.iterate_upper_bound = &cursor->upper_bound;
    cursor->rows.reset(rocks_->NewIterator(reading));
  }
  cursor->upper_bound = to;
  rocksdb::Iterator& rows = *cursor->rows;
  rows.Seek(from);
  while (rows.Valid() && visit(rows.key().ToStringView(), rows.value().ToStringView())) {
    rows.Next();
  }
  check(rows.status(), "read");
  const bool has_reached_end = !rows.Valid();
  const Lock lock(cursors_mutex_);
  idle_cursors_[table].swap(cursor);
  return has_reached_end;
}

void Database::drop_idle_cursors() const {
  Cursors dropped;
  const Lock lock(cursors_mutex_);
  dropped.swap(idle_cursors_);
}

std::shared_ptr<const Database> Database::commit(const Overlay& writes) const {
  check_in_place();  // Else RocksDB could create files in a replaced folder.
  if (!write_as_table(*rocks_, *writing_, writes)) {
    rocksdb::WriteBatch batch{writes.bytes()};
    copy_rows(writes, batch);
    write(*rocks_, *writing_, batch, /*sync=*/true);
  }
  check_in_place();
  SyncMark::of(*rocks_).write(rocks_->GetName());
  return std::make_shared<const Database>(rocks_, writing_, lock_file_);
}

void Database::write_through(std::string_view key, std::string_view value) const {
  rocksdb::WriteBatch batch;
  check(batch.Put(key, value), "write to");
  write(*rocks_, *writing_, batch, /*sync=*/false);
}

void Database::sync() const {
  {
    const Lock lock(*writing_);
    check(rocks_->SyncWAL(), "write to");
  }
  check_in_place();
  SyncMark::of(*rocks_).write(rocks_->GetName());
}

// Writes to a deleted file succeed, so RocksDB itself notices nothing.
void Database::check_in_place() const {
  const std::filesystem::path folder = rocks_->GetName();
  const auto has_log = [&] {
    // Ask twice: a flush may replace the log between RocksDB's reading its name and finding its
    // file.
    std::unique_ptr<rocksdb::LogFile> log;
    return rocks_->GetCurrentWalFile(&log).ok() || rocks_->GetCurrentWalFile(&log).ok();
  };
  if (lock_file_in(folder) != lock_file_ || !has_log()) {
    throw StoreGone(fmt::format("the store in {} was deleted, moved or replaced while in use",
                                folder.parent_path().string()));
  }
}

void Database::flush() const {
  rocksdb::FlushOptions at_once;
  at_once.allow_write_stall = true;
  const Lock lock(*writing_);
  check(rocks_->Flush(at_once), "write to");
}

void Database::compact(std::string_view from, std::string_view to) const {
  drop_idle_cursors();
  flush();
  rocksdb::CompactRangeOptions thorough;
  thorough.bottommost_level_compaction = rocksdb::BottommostLevelCompaction::kForce;
  const rocksdb::Slice first{from};
  const rocksdb::Slice last{to};
  check(rocks_->CompactRange(thorough, &first, &last), "compact");
  // The manifest names each table's first and last key. One more change replaces it with a manifest
  // that has only the new tables.
  rocksdb::WriteBatch nothing;
  write(*rocks_, *writing_, nothing, /*sync=*/false);
  flush();
}

std::uint64_t Database::version() const {
  return snapshot_->GetSequenceNumber();
}

std::uint64_t Database::oldest_version_in_use() const {
  std::uint64_t oldest = 0;
  rocks_->GetIntProperty(rocksdb::DB::Properties::kOldestSnapshotSequence, &oldest);
  return oldest;
}

std::optional<std::uint64_t> Database::free_disk_bytes() const {
  std::uint64_t bytes = 0;
  const bool is_known = rocks_->GetEnv()->GetFreeSpace(rocks_->GetName(), &bytes).ok();
  return is_known ? std::optional{bytes} : std::nullopt;
}

}  // namespace fleetpulse::state
