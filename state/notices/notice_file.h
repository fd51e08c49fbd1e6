#pragma once

#include <cstddef>
#include <filesystem>
#include <map>
#include <string>

#include "models/notices/notice_log.h"

namespace fleetpulse::state {

/// What a daemon remembers of its notices, or a change to that.
struct SavedNotices {
  std::string log_id;  ///< Tells this log's cursors from another replica's.
  notices::Entries entries;
  std::map<std::string, notices::Coverage> coverage;   ///< By cluster; always whole.
  std::map<std::string, notices::Sequence> delivered;  ///< By receiver; always whole.
};

/// A file of JSON lines beside the store. Notices are one daemon's own and no function of the
/// events, so they stay out of the store, its writer's thread and the shards' changelogs.
/// Failures throw std::system_error. For one thread at a time.
class NoticeFile {
 public:
  explicit NoticeFile(const std::filesystem::path& data_dir) : path_(data_dir / "notices.jsonl") {}

  /// `log_id` is empty if nothing was saved. A line that a crash or damage spoilt is left out.
  SavedNotices load() const;

  /// Whether the next write must be a `replace`: at first, after a failure, and once the file has
  /// doubled.
  bool needs_replacing() const;

  /// Both are synced before they return.
  void replace(const SavedNotices& whole);
  void append(const SavedNotices& change);

 private:
  std::filesystem::path path_;
  std::size_t whole_bytes_ = 0;  // 0 unless the file is known to be sound.
  std::size_t appended_bytes_ = 0;
};

}  // namespace fleetpulse::state
