#pragma once

#include <functional>
#include <map>
#include <string>

#include "answers/notices/metrics.h"
#include "base/threads/mutex.h"
#include "daemon/config/config.h"
#include "events/erased_users.h"
#include "state/notices/notice_file.h"

namespace fleetpulse::notices {

/// The log of notices and each receiver's place in it, kept on disk. A change is written before
/// anyone can read it. If the disk fails, notices go on from memory. Any thread may call any
/// method.
class SharedLog {
 public:
  /// Throws std::system_error if the saved log cannot be read.
  explicit SharedLog(const Config& config);

  const std::string& id() const { return id_; }
  /// Whether this data folder has never been watched before.
  bool is_new() const { return is_new_; }

  void change(const std::function<void(NoticeLog&)>& how);
  /// Takes the users' names out of the log and its file. Receivers are not told again.
  void mask(const ErasedUsers& users);
  Entries after(Sequence sequence) const;

  Sequence delivered_to(const std::string& receiver) const;
  void set_delivered(const std::string& receiver, Sequence sequence);

  /// Adds what only the log knows to the receivers' own counts.
  void add_health(metrics::NoticeHealth& health) const;

 private:
  void save(Entries written) REQUIRES(mutex_);

  const std::vector<NotifySettings> receivers_;
  std::string id_;
  bool is_new_ = false;
  mutable Mutex mutex_;
  state::NoticeFile file_ GUARDED_BY(mutex_);
  NoticeLog log_ GUARDED_BY(mutex_);
  std::map<std::string, Sequence> delivered_ GUARDED_BY(mutex_);
  std::map<std::string, std::int64_t> evicted_unsent_ GUARDED_BY(mutex_);
  std::size_t clusters_saved_ GUARDED_BY(mutex_) = 0;
  Time saved_at_ GUARDED_BY(mutex_);
  bool is_saved_ GUARDED_BY(mutex_) = true;
};

}  // namespace fleetpulse::notices
