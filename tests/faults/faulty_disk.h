#pragma once

#include <rocksdb/env.h>
#include <rocksdb/file_system.h>

#include <atomic>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <random>
#include <string>

namespace fleetpulse {

/// The real file system, seen through RocksDB's interface to it, with a record of what is synced.
class FaultyDisk : public rocksdb::FileSystemWrapper {
 public:
  enum class Operation : std::uint8_t { kAppend, kSync };

  FaultyDisk() : FileSystemWrapper(rocksdb::FileSystem::Default()) {}

  /// Called before each operation, while no other can run. Returns whether there is room for it.
  /// Set it before the disk is used.
  std::function<bool(Operation, const std::filesystem::path&)> before = [](auto, const auto&) {
    return true;
  };
  std::atomic<std::uint64_t> free_bytes = std::uint64_t{1} << 40;

  /// For `before` to call: copies `folder` as a power cut would leave it. Each file keeps what was
  /// synced, and half of them a random part of the rest.
  void copy_as_after_power_cut(const std::filesystem::path& folder, const std::filesystem::path& to,
                               std::mt19937& random) const {
    std::filesystem::copy(folder, to, std::filesystem::copy_options::recursive);
    for (const auto& [path, synced] : synced_bytes_) {
      const std::uint64_t unsynced = std::filesystem::file_size(path) - synced;
      std::filesystem::resize_file(to / path.lexically_relative(folder),
                                   synced + (random() % 2 == 0 ? 0 : random() % (unsynced + 1)));
    }
  }

  const char* Name() const override { return "FaultyDisk"; }

  rocksdb::IOStatus NewWritableFile(const std::string& path, const rocksdb::FileOptions& options,
                                    std::unique_ptr<rocksdb::FSWritableFile>* file,
                                    rocksdb::IODebugContext* debug) override {
    const std::scoped_lock lock(mutex_);
    rocksdb::IOStatus status = target()->NewWritableFile(path, options, file, debug);
    if (status.ok()) {
      synced_bytes_[path] = 0;
      *file = std::make_unique<File>(std::move(*file), *this, path);
    }
    return status;
  }

  rocksdb::IOStatus RenameFile(const std::string& from, const std::string& to,
                               const rocksdb::IOOptions& options,
                               rocksdb::IODebugContext* debug) override {
    const std::scoped_lock lock(mutex_);
    if (const auto record = synced_bytes_.extract(from)) {
      synced_bytes_[to] = record.mapped();
    }
    return target()->RenameFile(from, to, options, debug);
  }

  rocksdb::IOStatus LinkFile(const std::string& from, const std::string& to,
                             const rocksdb::IOOptions& options,
                             rocksdb::IODebugContext* debug) override {
    const std::scoped_lock lock(mutex_);
    if (const auto record = synced_bytes_.find(from); record != synced_bytes_.end()) {
      synced_bytes_[to] = record->second;
    }
    return target()->LinkFile(from, to, options, debug);
  }

  rocksdb::IOStatus DeleteFile(const std::string& path, const rocksdb::IOOptions& options,
                               rocksdb::IODebugContext* debug) override {
    const std::scoped_lock lock(mutex_);
    synced_bytes_.erase(path);
    return target()->DeleteFile(path, options, debug);
  }

  rocksdb::IOStatus GetFreeSpace(const std::string& /*path*/, const rocksdb::IOOptions& /*options*/,
                                 std::uint64_t* bytes,
                                 rocksdb::IODebugContext* /*debug*/) override {
    *bytes = free_bytes;
    return rocksdb::IOStatus::OK();
  }

 private:
  class File : public rocksdb::FSWritableFileOwnerWrapper {
   public:
    File(std::unique_ptr<rocksdb::FSWritableFile> file, FaultyDisk& disk,
         std::filesystem::path path)
        : FSWritableFileOwnerWrapper(std::move(file)), disk_(disk), path_(std::move(path)) {}

    using FSWritableFileOwnerWrapper::Append;
    rocksdb::IOStatus Append(const rocksdb::Slice& data, const rocksdb::IOOptions& options,
                             rocksdb::IODebugContext* debug) override {
      const std::scoped_lock lock(disk_.mutex_);
      if (disk_.before(Operation::kAppend, path_)) {
        return target()->Append(data, options, debug);
      }
      // As a real disk does, it takes what fits.
      target()->Append({data.data(), data.size() / 2}, options, debug).PermitUncheckedError();
      return rocksdb::IOStatus::NoSpace(path_.string());
    }

    rocksdb::IOStatus Sync(const rocksdb::IOOptions& options,
                           rocksdb::IODebugContext* debug) override {
      const std::scoped_lock lock(disk_.mutex_);
      if (!disk_.before(Operation::kSync, path_)) {
        return rocksdb::IOStatus::NoSpace(path_.string());
      }
      disk_.synced_bytes_[path_] = target()->GetFileSize(options, debug);
      return rocksdb::IOStatus::OK();
    }

    rocksdb::IOStatus Fsync(const rocksdb::IOOptions& options,
                            rocksdb::IODebugContext* debug) override {
      return Sync(options, debug);
    }

   private:
    FaultyDisk& disk_;
    std::filesystem::path path_;
  };

  std::mutex mutex_;
  std::map<std::filesystem::path, std::uint64_t> synced_bytes_;  // Guarded by mutex_.
};

}  // namespace fleetpulse
