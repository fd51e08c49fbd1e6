#pragma once

#include <cstddef>
#include <deque>
#include <filesystem>
#include <fstream>
#include <map>
#include <memory>
#include <string>
#include <utility>

#include "base/threads/mutex.h"
#include "events/erased_users.h"
#include "models/routing/uptake.h"

namespace fleetpulse::routing {

/// The latest advice that this daemon gave. That depends on who asked it, and not on events, so it
/// is kept beside the store, as lines of JSON. Any thread may use it.
class AdviceLog {
 public:
  static constexpr std::size_t kMaxEntries = 50'000;
  static constexpr Duration kMaxAge = 30 * kDay;

  /// Reads what an earlier run left in `data_dir`, skipping lines that are damaged.
  explicit AdviceLog(const std::filesystem::path& data_dir);

  /// Does not sync the file. If writing fails, the advice is remembered until a restart.
  void add(GivenAdvice advice);

  /// Takes the users' names out of their advice: in memory, in the files, and in what is added
  /// from now on. Throws std::system_error.
  void mask(ErasedUsers users);

  /// Oldest first.
  AdviceList within_max_age(Time now) const;

  /// Null if there is none.
  std::shared_ptr<const GivenAdvice> latest_for(const std::string& cluster,
                                                const std::string& job) const;

 private:
  std::size_t load(const std::filesystem::path& path) REQUIRES(mutex_);
  void remember(GivenAdvice advice) REQUIRES(mutex_);
  void write(const std::string& line) REQUIRES(file_mutex_);

  const std::filesystem::path path_;
  const std::filesystem::path older_path_;  ///< Takes the place of `path_` when that is full.
  mutable Mutex mutex_;
  std::deque<std::shared_ptr<const GivenAdvice>> entries_ GUARDED_BY(mutex_);
  std::map<std::pair<std::string, std::string>, std::shared_ptr<const GivenAdvice>> by_job_
      GUARDED_BY(mutex_);
  Mutex file_mutex_;  ///< Apart from `mutex_`, so that a slow disk delays no reader.
  std::ofstream file_ GUARDED_BY(file_mutex_);
  ErasedUsers erased_ GUARDED_BY(file_mutex_);
  std::size_t lines_ GUARDED_BY(file_mutex_) = 0;
  bool is_failing_ GUARDED_BY(file_mutex_) = false;
};

}  // namespace fleetpulse::routing
